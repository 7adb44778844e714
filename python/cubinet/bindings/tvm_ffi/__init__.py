"""tvm-ffi's packed functions."""

from cubinet.bindings import Binding, Headers

_DISTRIBUTION = "apache-tvm-ffi"

BINDING = Binding(
    enter=lambda path, name: __import__("tvm_ffi").load_module(path),
    entry_point="TVM_FFI_DLL_EXPORT_TYPED_FUNC",
    is_entry_point=lambda symbol, kind: symbol.startswith("__tvm_ffi_"),
    registers=("TVMFFIFunctionSetGlobal",),
    imports="TVMFFI",
    headers=(
        Headers("tvm_ffi", ("tvm_ffi",), "tvm/ffi/c_api.h", _DISTRIBUTION, {_DISTRIBUTION: "{}"}),
    ),
)
