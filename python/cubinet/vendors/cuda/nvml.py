"""Asks NVIDIA's management library about the machine's GPUs, which does not start CUDA."""

import ctypes


def devices() -> list[str]:
    """The compute capability of every GPU, visible or not. Empty unless all of them are known."""
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return []
    if nvml.nvmlInit_v2():
        return []
    try:
        count = ctypes.c_uint()
        nvml.nvmlDeviceGetCount_v2(ctypes.byref(count))
        found = [_capability(nvml, index) for index in range(count.value)]
        return found if all(found) else []
    finally:
        nvml.nvmlShutdown()


def _capability(nvml: ctypes.CDLL, index: int) -> str:
    gpu, major, minor = ctypes.c_void_p(), ctypes.c_int(), ctypes.c_int()
    if nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(gpu)):
        return ""
    if nvml.nvmlDeviceGetCudaComputeCapability(gpu, ctypes.byref(major), ctypes.byref(minor)):
        return ""
    return f"{major.value}.{minor.value}"
