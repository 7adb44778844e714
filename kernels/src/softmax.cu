#include "softmax.h"

#include <cub/block/block_reduce.cuh>

#include "launch.cuh"
#include "softmax_state.cuh"

namespace kernels {
namespace {

constexpr int kThreads = 512;

template <typename P>
__global__ void __launch_bounds__(kThreads)
    softmax_kernel(P* __restrict__ out, const P* __restrict__ x, int64_t rows, int64_t packs,
                   float scale) {
  using Block = cub::BlockReduce<SoftmaxState, kThreads>;
  __shared__ typename Block::TempStorage storage;
  __shared__ SoftmaxState whole;

  // A plain product could fuse into a later subtraction, and round unlike the largest score.
  const auto score = [scale](float logit) { return __fmul_rn(logit, scale); };

  for (int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
    const int64_t start = row * packs;
    SoftmaxState state = SoftmaxState::empty();
    for (int64_t p = threadIdx.x; p < packs; p += kThreads) {
      const P value = x[start + p];
      for (int i = 0; i < P::size; ++i) state = state + SoftmaxState{score(value.get(i)), 1};
    }
    state = Block(storage).Reduce(state, [](auto a, auto b) { return a + b; });
    if (threadIdx.x == 0) whole = state;
    __syncthreads();
    state = whole;
    __syncthreads();

    const float share = 1 / state.sum;
    for (int64_t p = threadIdx.x; p < packs; p += kThreads) {
      P value = x[start + p];
      for (int i = 0; i < P::size; ++i) value.set(i, state.weight(score(value.get(i))) * share);
      out[start + p] = value;
    }
  }
}

}  // namespace

const char* softmax(DType dtype, void* out, const void* x, int64_t rows, int64_t width, float scale,
                    void* stream) {
  return with_pack(dtype, width, {out, x}, [&](auto pack) {
    using P = decltype(pack);
    softmax_kernel<<<grid_for(rows), kThreads, 0, static_cast<cudaStream_t>(stream)>>>(
        static_cast<P*>(out), static_cast<const P*>(x), rows, width / P::size, scale);
  });
}

}  // namespace kernels
