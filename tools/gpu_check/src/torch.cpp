#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/tensor.h>

#include "scale.h"

using torch::stable::Tensor;

static void scale(Tensor out, Tensor x) {
  void* stream = nullptr;
  if (x.is_cuda()) {
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(x.get_device_index(), &stream));
  }
  const char* error = launch_scale(out.data_ptr(), x.data_ptr(), x.numel(), stream);
  STD_TORCH_CHECK(error == nullptr, error);
}

STABLE_TORCH_LIBRARY(scale, m) { m.def("scale(Tensor(a!) out, Tensor x) -> ()"); }

// Without a GPU, the check gets as far as the launch with CPU tensors.
STABLE_TORCH_LIBRARY_IMPL(scale, CompositeExplicitAutograd, m) {
  m.impl("scale", TORCH_BOX(&scale));
}
