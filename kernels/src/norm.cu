#include "norm.h"

#include "launch.cuh"

namespace kernels {
namespace {

constexpr int kMaxWarps = 16;

__device__ float block_sum(float value) {
  __shared__ float warp_sums[kMaxWarps];
  for (int distance = 16; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(~0u, value, distance);
  }
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = value;
  __syncthreads();
  float total = 0;
  for (int warp = 0; warp < blockDim.x / 32; ++warp) total += warp_sums[warp];
  __syncthreads();
  return total;
}

template <typename P>
__global__ void __launch_bounds__(kMaxWarps * 32)
    rmsnorm_kernel(P* out, const P* x, P* residual, const P* weight, int64_t rows, int64_t packs,
                   float eps) {
  for (int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
    const int64_t start = row * packs;
    float squares = 0;
    for (int64_t p = threadIdx.x; p < packs; p += blockDim.x) {
      P value = x[start + p];
      if (residual) {
        const P other = residual[start + p];
        for (int i = 0; i < P::size; ++i) value.set(i, value.get(i) + other.get(i));
        residual[start + p] = value;
      }
      for (int i = 0; i < P::size; ++i) squares += value.get(i) * value.get(i);
    }

    const float scale = rsqrtf(block_sum(squares) / (packs * P::size) + eps);
    const P* source = residual ? residual : x;
    for (int64_t p = threadIdx.x; p < packs; p += blockDim.x) {
      P value = source[start + p];
      const P gain = weight[p];
      for (int i = 0; i < P::size; ++i) value.set(i, value.get(i) * scale * gain.get(i));
      out[start + p] = value;
    }
  }
}

}  // namespace

const char* rmsnorm(DType dtype, void* out, const void* x, void* residual, const void* weight,
                    int64_t rows, int64_t width, float eps, void* stream) {
  return with_pack(dtype, width, {out, x, residual, weight}, [&](auto pack) {
    using P = decltype(pack);
    const int64_t packs = width / P::size;
    const int warps = packs < kMaxWarps * 32 ? (packs + 31) / 32 : kMaxWarps;
    rmsnorm_kernel<<<grid_for(rows), warps * 32, 0, static_cast<cudaStream_t>(stream)>>>(
        static_cast<P*>(out), static_cast<const P*>(x), static_cast<P*>(residual),
        static_cast<const P*>(weight), rows, packs, eps);
  });
}

}  // namespace kernels
