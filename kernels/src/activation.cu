#include "activation.h"

#include "launch.cuh"

namespace kernels {
namespace {

constexpr int kThreads = 256;

template <typename P>
__global__ void silu_and_mul_kernel(P* __restrict__ out, const P* __restrict__ x, int64_t total,
                                    int64_t packs) {
  const int64_t step = int64_t{gridDim.x} * kThreads;
  for (int64_t p = int64_t{blockIdx.x} * kThreads + threadIdx.x; p < total; p += step) {
    const int64_t source = p + p / packs * packs;
    const P gate = x[source];
    P value = x[source + packs];
    for (int i = 0; i < P::size; ++i) {
      value.set(i, gate.get(i) / (1 + expf(-gate.get(i))) * value.get(i));
    }
    out[p] = value;
  }
}

}  // namespace

const char* silu_and_mul(DType dtype, void* out, const void* x, int64_t rows, int64_t width,
                         void* stream) {
  return with_pack(dtype, width, {out, x}, [&](auto pack) {
    using P = decltype(pack);
    const int64_t packs = width / P::size;
    const unsigned grid = grid_for((rows * packs + kThreads - 1) / kThreads);
    silu_and_mul_kernel<<<grid, kThreads, 0, static_cast<cudaStream_t>(stream)>>>(
        static_cast<P*>(out), static_cast<const P*>(x), rows * packs, packs);
  });
}

}  // namespace kernels
