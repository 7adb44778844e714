"""Finds each binding's headers, without importing its package."""

from __future__ import annotations

import os
from importlib.util import find_spec

from cubinet.core.errors import NoCompilerError
from cubinet.jit.part import OR_LOCKED, Part, locked
from cubinet.loader.host import Host


def locked_parts(binding: str, host: Host, aten: bool = False) -> tuple[Part, ...]:
    """The headers that a Bazel build uses. Those of ATen can only be the installed torch's."""
    if aten:
        rest = locked_parts(binding, host) if binding == "pybind11" else ()
        return _aten(host), locked("libstdcxx", "libstdcxx"), *rest
    if binding == "pybind11":
        return locked("cpython", f"cpython-{host.python}"), locked("pybind11", "pybind11")
    return (locked(binding, binding),) if binding in ("torch", "tvm_ffi") else ()


def installed_parts(binding: str, host: Host, aten: bool = False) -> tuple[Part, ...]:
    """The headers of the packages that this process would import."""
    if aten:
        return _aten(host), *(installed_parts(binding, host) if binding == "pybind11" else ())
    if binding == "torch":
        # The steps compile for the stable ABI of 2.10, whichever torch has the headers.
        root = _package(["torch"], "torch/csrc/stable/version.h", "torch>=2.10")
        return (Part("torch", root, {"includes": ["."], "requires": {"torch": "2.10"}}),)
    if binding == "tvm_ffi":
        root = _package(["tvm_ffi"], "tvm/ffi/c_api.h", "apache-tvm-ffi")
        requires = {"apache-tvm-ffi": host.version_of("apache-tvm-ffi") or "0"}
        return (Part("tvm_ffi", root, {"includes": ["."], "requires": requires}),)
    if binding == "pybind11":
        root = _package(["pybind11", "torch"], "pybind11/pybind11.h", "pybind11")
        return _python(host), Part("pybind11", root, {"includes": ["."]})
    return ()


def _aten(host: Host) -> Part:
    root = _package(["torch"], "ATen/ATen.h", "torch")
    requires = {"torch": f"=={host.version_of('torch')}"}
    return Part("aten", root, {"includes": [".", "torch/csrc/api/include"], "requires": requires})


def _package(names: list[str], header: str, requirement: str) -> str:
    for spec in filter(None, map(find_spec, names)):
        for folder in spec.submodule_search_locations or ():
            if os.path.exists(os.path.join(folder, "include", header)):
                return os.path.realpath(os.path.join(folder, "include"))
    raise NoCompilerError(
        f"No installed package has <{header}>. Run `pip install '{requirement}'`{OR_LOCKED}"
    )


def _python(host: Host) -> Part:
    import sysconfig

    root = sysconfig.get_path("include")
    if not os.path.exists(os.path.join(root, "Python.h")):
        raise NoCompilerError(f"{root} has no Python.h. Install python{host.python}-dev{OR_LOCKED}")
    return Part("cpython", os.path.realpath(root), {"includes": ["."]})
