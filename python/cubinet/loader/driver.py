"""Asks the CUDA driver about the visible GPUs, without creating a context."""

from __future__ import annotations

import ctypes
from functools import cache
from typing import NamedTuple

_COMPUTE_CAPABILITY = (75, 76)  # The attributes that hold its major and minor version.


class Gpu(NamedTuple):
    name: str
    arch: int


@cache
def _cuda() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


def version() -> tuple[int, int] | None:
    """The newest CUDA version that the driver supports, if there is a driver."""
    cuda, number = _cuda(), ctypes.c_int()
    if not cuda or cuda.cuDriverGetVersion(ctypes.byref(number)) or not number.value:
        return None
    return number.value // 1000, number.value % 1000 // 10


@cache
def gpus() -> tuple[Gpu, ...]:
    """The GPUs that `CUDA_VISIBLE_DEVICES` leaves, by ordinal."""
    cuda, count = _cuda(), ctypes.c_int()
    if not cuda or cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)):
        return ()
    found = []
    for ordinal in range(count.value):
        device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        name = ctypes.create_string_buffer(256)
        cuda.cuDeviceGet(ctypes.byref(device), ordinal)
        cuda.cuDeviceGetName(name, len(name), device)
        for part, attribute in zip((major, minor), _COMPUTE_CAPABILITY, strict=True):
            cuda.cuDeviceGetAttribute(ctypes.byref(part), attribute, device)
        found.append(Gpu(name.value.decode(errors="replace"), major.value * 10 + minor.value))
    return tuple(found)


def current_arch() -> int:
    """This thread's GPU. A thread with no context yet would get GPU 0 from the runtime."""
    cuda, device = _cuda(), ctypes.c_int()
    if not cuda or cuda.cuCtxGetDevice(ctypes.byref(device)):
        return gpus()[0].arch
    return gpus()[device.value].arch
