#pragma once

#include <cstdint>
#include <initializer_list>

#include "dtype.h"
#include "pack.cuh"

namespace kernels {

// Launchers return null or a message, so that bindings compile without CUDA's headers.
inline const char* launch_error() {
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

// Kernels stride over their work, so that a grid of any size covers it.
inline unsigned grid_for(int64_t blocks) { return blocks < (1 << 20) ? blocks : (1 << 20); }

// Calls `launch` with a value of the element type.
template <typename Launch>
const char* with_element(DType dtype, Launch launch) {
  switch (dtype) {
    case DType::f16: launch(__half{}); break;
    case DType::bf16: launch(__nv_bfloat16{}); break;
    case DType::f32: launch(float{}); break;
    default: return "unknown dtype";
  }
  return launch_error();
}

// Calls `launch` with a 16-byte pack where every row is aligned for one, else a single element.
template <typename Launch>
const char* with_pack(DType dtype, int64_t width, std::initializer_list<const void*> arrays,
                      Launch launch) {
  return with_element(dtype, [&](auto element) {
    using T = decltype(element);
    uintptr_t offsets = width * sizeof(T);
    for (const void* array : arrays) offsets |= reinterpret_cast<uintptr_t>(array);
    if (offsets % sizeof(WidePack<T>) == 0) {
      launch(WidePack<T>{});
    } else {
      launch(Pack<T, 1>{});
    }
  });
}

}  // namespace kernels
