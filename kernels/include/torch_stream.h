#pragma once

#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/tensor.h>

namespace kernels {

// Calls `launch(stream)` on the tensor's device and torch's current stream there.
template <typename Launch>
void on_current_stream(const torch::stable::Tensor& tensor, Launch launch) {
  const int32_t device = tensor.get_device_index();
  const torch::stable::accelerator::DeviceGuard guard(device);
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(device, &stream));
  const char* error = launch(stream);
  STD_TORCH_CHECK(error == nullptr, "the kernel did not launch: ", error);
}

}  // namespace kernels
