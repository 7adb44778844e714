"""A module with an `import_name`. It is no binding by itself, but extends any."""

import os
import sys
from typing import Any

from cubinet.bindings import Binding, c

# Later headers assume a later Python even under an older Py_LIMITED_API, as in Py_RETURN_NONE.
OLDEST_PYTHON = "3.10"
_LIMITED_API = "Py_LIMITED_API=0x030A0000"
_NAME = "TORCH_EXTENSION_NAME="


def init_function(import_name: str) -> str:
    """The one that Python calls."""
    return "PyInit_" + import_name.rpartition(".")[2]


def _enter(path: str, name: str) -> Any:
    """`import` follows `sys.setdlopenflags`, and ctypes does not. If this fails, so does that."""
    import ctypes

    ctypes.CDLL(None).dlopen(os.fsencode(path), sys.getdlopenflags())
    return c.enter(path, name)


def extended(binding: Binding, import_name: str) -> Binding:
    is_limited, is_entry_point = not binding.per_python, binding.is_entry_point
    defines = [define for define in binding.defines if not define.startswith(_NAME)]
    defines += [_NAME + import_name.rpartition(".")[2], *[_LIMITED_API] * is_limited]
    return binding._replace(
        enter=_enter,
        is_entry_point=lambda name, kind: name.startswith("PyInit_") or is_entry_point(name, kind),
        imports=f"{binding.imports}|_?Py",
        defines=tuple(defines),
        links=(*binding.links, "cubinet.bindings.importable.link"),
        oldest_python=OLDEST_PYTHON * is_limited,
        named=True,
    )
