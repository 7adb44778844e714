"""A Python extension module that is written with pybind11."""

import sys
from typing import Any

from cubinet.bindings import Binding, Headers


def _enter(path: str, name: str) -> Any:
    from cubinet.bindings.extension import module_of

    module = module_of(name, path)
    # pickle finds a module's classes there.
    sys.modules[name] = module
    return module


BINDING = Binding(
    enter=_enter,
    entry_point="one PYBIND11_MODULE",
    is_entry_point=lambda symbol, kind: symbol.startswith("PyInit_"),
    imports="_?Py",
    headers=(Headers("pybind11", ("pybind11", "torch"), "pybind11/pybind11.h", "pybind11"),),
    defines=("TORCH_EXTENSION_NAME=cubinet_module",),
    links=("cubinet.bindings.pybind11.link",),
    per_python=True,
    named=True,
    takes_aten=True,
)
