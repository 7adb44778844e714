// cubinet_kernels/norm.py checks the arguments, except for addresses, which a traced call lacks.

#include <torch/csrc/stable/library.h>

#include <cstdlib>

#include "norm.h"
#include "torch_stream.h"

namespace {

using torch::stable::Tensor;

kernels::DType dtype_of(const Tensor& tensor) {
  using torch::headeronly::ScalarType;
  const ScalarType type = tensor.scalar_type();
  if (type == ScalarType::Half) return kernels::DType::f16;
  if (type == ScalarType::BFloat16) return kernels::DType::bf16;
  STD_TORCH_CHECK(type == ScalarType::Float, "x must be float16, bfloat16 or float32");
  return kernels::DType::f32;
}

void launch(const Tensor& out, const Tensor& x, void* residual, const Tensor& weight, double eps) {
  if (x.numel() == 0) return;
  kernels::on_current_stream(x, [&](void* stream) {
    return kernels::rmsnorm(dtype_of(x), out.data_ptr(), x.data_ptr(), residual, weight.data_ptr(),
                            x.numel() / weight.numel(), weight.numel(), eps, stream);
  });
}

void rmsnorm(Tensor out, Tensor x, Tensor weight, double eps) {
  launch(out, x, nullptr, weight, eps);
}

void add_rmsnorm(Tensor x, Tensor residual, Tensor weight, double eps) {
  const size_t distance = std::abs(reinterpret_cast<intptr_t>(x.data_ptr()) -
                                   reinterpret_cast<intptr_t>(residual.data_ptr()));
  STD_TORCH_CHECK(distance >= x.numel() * x.element_size(),
                  "x and residual share memory, and both are written; clone one of them");
  launch(x, x, residual.data_ptr(), weight, eps);
}

// The operator only writes into its arguments, so tracing has no shape to infer.
void trace(Tensor, Tensor, Tensor, double) {}

}  // namespace

STABLE_TORCH_LIBRARY(norm, m) {
  m.def("rmsnorm(Tensor(a!) out, Tensor x, Tensor weight, float eps) -> ()");
  m.def("add_rmsnorm(Tensor(a!) x, Tensor(b!) residual, Tensor weight, float eps) -> ()");
}

STABLE_TORCH_LIBRARY_IMPL(norm, CUDA, m) {
  m.impl("rmsnorm", TORCH_BOX(&rmsnorm));
  m.impl("add_rmsnorm", TORCH_BOX(&add_rmsnorm));
}

STABLE_TORCH_LIBRARY_IMPL(norm, Meta, m) {
  m.impl("rmsnorm", TORCH_BOX(&trace));
}
