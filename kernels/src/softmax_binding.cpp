// cubinet_kernels/sampling.py checks the arguments.

#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/function.h>

#include "softmax.h"

namespace {

using tvm::ffi::TensorView;

kernels::DType dtype_of(TensorView tensor) {
  const DLDataType type = tensor.dtype();
  if (type == DLDataType{kDLFloat, 16, 1}) return kernels::DType::f16;
  if (type == DLDataType{kDLBfloat, 16, 1}) return kernels::DType::bf16;
  if (type != DLDataType{kDLFloat, 32, 1}) {
    TVM_FFI_THROW(TypeError) << "logits must be float16, bfloat16 or float32";
  }
  return kernels::DType::f32;
}

void softmax(TensorView out, TensorView x, double scale) {
  const int64_t width = x.size(x.ndim() - 1);
  // tvm-ffi sets this to the current stream of the framework that the tensors came from.
  void* stream = TVMFFIEnvGetStream(x.device().device_type, x.device().device_id);
  const char* error = kernels::softmax(dtype_of(x), out.data_ptr(), x.data_ptr(), x.numel() / width,
                                       width, scale, stream);
  if (error) TVM_FFI_THROW(RuntimeError) << "the kernel did not launch: " << error;
}

}  // namespace

TVM_FFI_DLL_EXPORT_TYPED_FUNC(softmax, softmax);
