"""Plain C functions, through ctypes."""

from typing import Any

from cubinet.bindings import Binding


def enter(path: str, name: str) -> Any:
    import ctypes

    return ctypes.CDLL(path, ctypes.RTLD_LOCAL)


BINDING = Binding(
    enter=enter,
    entry_point='an extern "C" function',
    is_entry_point=lambda symbol, kind: kind in "Ti" and not symbol.startswith(("_Z", "__")),
)
