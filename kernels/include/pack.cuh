#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace kernels {

// N elements that move in one load or store. Arithmetic on them is done in float.
template <typename T, int N>
struct alignas(sizeof(T) * N) Pack {
  using Element = T;
  static constexpr int size = N;

  T items[N];

  __device__ float get(int i) const { return static_cast<float>(items[i]); }
  __device__ void set(int i, float value) { items[i] = static_cast<T>(value); }
};

template <typename T>
using WidePack = Pack<T, 16 / sizeof(T)>;

}  // namespace kernels
