"""A Python extension module that is written with pybind11."""

import sys
from typing import Any

from cubinet.bindings import Binding, Headers


def _enter(path: str, name: str) -> Any:
    from importlib.machinery import ExtensionFileLoader, ModuleSpec
    from importlib.util import module_from_spec

    loader = ExtensionFileLoader(name, path)
    module = module_from_spec(ModuleSpec(name, loader, origin=path))
    loader.exec_module(module)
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
