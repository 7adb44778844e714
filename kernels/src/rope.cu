#include <math_constants.h>

#include "launch.cuh"

namespace kernels {

// A [tokens, heads, head_dim] array. cubinet_kernels/rope.py declares the same layout.
struct Heads {
  void* data;
  int64_t count;
  int64_t token_stride;
  int64_t head_stride;
};

namespace {

// A block is kRows heads of one token, with a warp across each head's pairs.
constexpr int kRows = 8;

template <typename T>
__global__ void rope_kernel(Heads q, Heads k, const int64_t* positions, int64_t tokens,
                            const float* table, int64_t table_rows, int pairs, bool interleaved) {
  for (int64_t token = blockIdx.x; token < tokens; token += gridDim.x) {
    const int64_t position = positions[token];
    const bool in_table = 0 <= position && position < table_rows;
    for (int pair = threadIdx.x; pair < pairs; pair += blockDim.x) {
      const float cosine = in_table ? table[position * 2 * pairs + pair] : CUDART_NAN_F;
      const float sine = in_table ? table[position * 2 * pairs + pairs + pair] : CUDART_NAN_F;
      const int first = interleaved ? 2 * pair : pair;
      const int second = first + (interleaved ? 1 : pairs);
      const auto rotate = [&](const Heads& heads) {
        T* start = static_cast<T*>(heads.data) + token * heads.token_stride;
        for (int64_t head = threadIdx.y; head < heads.count; head += kRows) {
          T* x = start + head * heads.head_stride;
          const float a = static_cast<float>(x[first]);
          const float b = static_cast<float>(x[second]);
          x[first] = static_cast<T>(a * cosine - b * sine);
          x[second] = static_cast<T>(b * cosine + a * sine);
        }
      };
      rotate(q);
      rotate(k);
    }
  }
}

}  // namespace

// Rotates q and k in place. A row of `table` holds `pairs` cosines, then `pairs` sines.
extern "C" __attribute__((visibility("default"))) const char* apply_rope(
    DType dtype, const Heads* q, const Heads* k, const int64_t* positions, int64_t tokens,
    const float* table, int64_t table_rows, int pairs, bool interleaved, cudaStream_t stream) {
  return with_element(dtype, [&](auto element) {
    rope_kernel<decltype(element)><<<grid_for(tokens), dim3(32, kRows), 0, stream>>>(
        *q, *k, positions, tokens, table, table_rows, pairs, interleaved);
  });
}

}  // namespace kernels
