"""Asks the CUDA driver about the visible GPUs, without creating a context."""

from functools import cache
from typing import Any, NamedTuple

_MAJOR, _MINOR = 75, 76  # The attributes that hold the compute capability.


class Gpu(NamedTuple):
    name: str
    arch: int


def version() -> tuple[int, int] | None:
    """The newest CUDA version that the driver supports, if there is a driver."""
    number = _ask("cuDriverGetVersion") if _cuda() else 0
    return (number // 1000, number % 1000 // 10) if number else None


@cache
def gpus() -> tuple[Gpu, ...]:
    """The GPUs that `CUDA_VISIBLE_DEVICES` leaves, by ordinal."""
    if not _cuda() or _cuda().cuInit(0):
        return ()
    return tuple(_gpu(_ask("cuDeviceGet", index)) for index in range(_ask("cuDeviceGetCount")))


def current_arch() -> int:
    """This thread's GPU. A thread with no context yet would get GPU 0 from the runtime."""
    return gpus()[_ask("cuCtxGetDevice")].arch


@cache
def _cuda() -> Any:
    import ctypes

    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


def _ask(function: str, *arguments: int) -> int:
    """What a driver function writes to its first argument, or 0 if it fails."""
    import ctypes

    answer = ctypes.c_int()
    return 0 if getattr(_cuda(), function)(ctypes.byref(answer), *arguments) else answer.value


def _gpu(device: int) -> Gpu:
    import ctypes

    name = ctypes.create_string_buffer(256)
    _cuda().cuDeviceGetName(name, len(name), device)
    major, minor = (_ask("cuDeviceGetAttribute", part, device) for part in (_MAJOR, _MINOR))
    return Gpu(name.value.decode(errors="replace"), major * 10 + minor)
