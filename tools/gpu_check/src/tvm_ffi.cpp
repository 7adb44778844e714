#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/function.h>

#include "scale.h"

static void scale(tvm::ffi::TensorView out, tvm::ffi::TensorView x) {
  void* stream = TVMFFIEnvGetStream(x.device().device_type, x.device().device_id);
  if (const char* error = launch_scale(out.data_ptr(), x.data_ptr(), x.numel(), stream)) {
    TVM_FFI_THROW(RuntimeError) << error;
  }
}

TVM_FFI_DLL_EXPORT_TYPED_FUNC(scale, scale);
