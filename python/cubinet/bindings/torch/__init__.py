"""Operators on torch's stable ABI."""

from typing import Any

from cubinet.bindings import Binding, Headers, c


def _enter(path: str, name: str) -> Any:
    torch = __import__("torch")
    c.enter(path, name)
    return getattr(torch.ops, name)


# Every module is compiled for the stable ABI of 2.10, whichever torch has the headers.
HEADERS = Headers(
    "torch", ("torch",), "torch/csrc/stable/version.h", "torch>=2.10", {"torch": "2.10"}
)
BINDING = Binding(
    enter=_enter,
    entry_point="STABLE_TORCH_LIBRARY (or, with `aten`, TORCH_LIBRARY)",
    registers=("aoti_torch_library_init_",),
    imports="(aoti_)?torch_",
    headers=(HEADERS,),
    # Without USE_CUDA the headers do not declare the shims for streams and guards.
    defines=("USE_CUDA", "TORCH_TARGET_VERSION=0x020a000000000000"),
    links=("cubinet.bindings.torch.link",),
    named=True,
    takes_aten=True,
)
