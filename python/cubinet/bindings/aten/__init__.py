"""torch's whole C++ API. It is no binding by itself, but extends one that has `takes_aten`."""

from cubinet.bindings import Binding, Headers

LIBRARY_CONSTRUCTOR = (
    "_ZN5torch7LibraryC1ENS0_4KindENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    "St8optionalIN3c1011DispatchKeyEEPKcj"
)
_IMPORTS = r"_Z[A-Z]*(2at|3c10|5torch|6caffe2|8pybind11)|(_Z\d+)?THP|(aoti_)?torch_"
_INCLUDES = (".", "torch/csrc/api/include")
HEADERS = Headers("aten", ("torch",), "ATen/ATen.h", "torch", {"torch": "=={}"}, _INCLUDES, False)
# It has no headers, and only the locked compiler needs it.
_LIBSTDCXX = Headers("libstdcxx")
# What torch.utils.cpp_extension passes, and so what ATen extensions are written for.
_DEFINES = (
    *("TORCH_API_INCLUDE_EXTENSION_H", "TORCH_EXTENSION_NAME=cubinet_module"),
    *("__CUDA_NO_HALF_OPERATORS__", "__CUDA_NO_HALF_CONVERSIONS__"),
    *("__CUDA_NO_HALF2_OPERATORS__", "__CUDA_NO_BFLOAT16_CONVERSIONS__"),
)


def extended(binding: Binding) -> Binding:
    return binding._replace(
        registers=(*binding.registers, LIBRARY_CONSTRUCTOR),
        imports=f"{binding.imports}|{_IMPORTS}",
        headers=(HEADERS, _LIBSTDCXX, *(own for own in binding.headers if own.part != "torch")),
        defines=_DEFINES,
        files={},
        links=(*binding.links, "cubinet.bindings.aten.link"),
    )
