#pragma once

#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAStream.h>

#include "scale.h"

inline void scale(const at::Tensor& out, const at::Tensor& x) {
  void* stream = x.is_cuda() ? c10::cuda::getCurrentCUDAStream().stream() : nullptr;
  const char* error = launch_scale(out.data_ptr(), x.data_ptr(), x.numel(), stream);
  TORCH_CHECK(error == nullptr, error);
}
