"""Asks the CUDA driver about the visible GPUs, without creating a context."""

from functools import cache
from typing import Any

from cubinet.core.errors import DriverError

_LIBRARY = "libcuda.so.1"
_MAJOR, _MINOR = 75, 76  # The attributes that hold the compute capability.
_STUB_LIBRARY, _NO_DEVICE, _INVALID_CONTEXT = 34, 100, 201

_REMEDIES = {
    3: "A process cannot use CUDA if it was forked from one that did; start it with `spawn`",
    101: "Check CUDA_VISIBLE_DEVICES",
    802: "Wait for the GPUs to come up, and check that NVIDIA's fabric manager runs",
    803: f"Use the {_LIBRARY} of the running kernel module; after an upgrade, reboot",
    804: "Take CUDA's `compat` folder off the library path, or upgrade the driver",
}


def version() -> tuple[int, int] | None:
    """The newest CUDA version that the driver supports, if there is a driver."""
    number = _ask("cuDriverGetVersion", zero_on=(_STUB_LIBRARY, _NO_DEVICE)) if _cuda() else 0
    return (number // 1000, number % 1000 // 10) if number else None


@cache
def gpus() -> tuple[tuple[str, str], ...]:
    """The name and compute capability of each visible GPU, by ordinal."""
    if not _cuda() or not _call("cuInit", 0, harmless=(_STUB_LIBRARY, _NO_DEVICE)):
        return ()
    return tuple(_gpu(_ask("cuDeviceGet", index)) for index in range(_ask("cuDeviceGetCount")))


def current_device() -> str:
    """This thread's GPU. A thread with no context yet would get GPU 0 from the runtime."""
    return gpus()[_ask("cuCtxGetDevice", zero_on=(_INVALID_CONTEXT,))][1]


@cache
def _cuda() -> Any:
    import ctypes

    try:
        return ctypes.CDLL(_LIBRARY)
    except OSError as error:
        if str(error).startswith(f"{_LIBRARY}: cannot open shared object file: No such file"):
            return None
        raise _failure(f"it does not load ({error})") from None


def _call(function: str, *arguments: object, harmless: tuple[int, ...] = ()) -> bool:
    """Whether a driver function succeeded. A status that is not `harmless` is an error."""
    try:
        status = getattr(_cuda(), function)(*arguments)
    except AttributeError as error:
        raise _failure(str(error)) from None
    if status and status not in harmless:
        raise _failure(f"{function} gave {_describe(status)}", _REMEDIES.get(status))
    return not status


def _ask(function: str, *arguments: int, zero_on: tuple[int, ...] = ()) -> int:
    """What a driver function writes to its first argument."""
    import ctypes

    answer = ctypes.c_int()
    succeeded = _call(function, ctypes.byref(answer), *arguments, harmless=zero_on)
    return answer.value if succeeded else 0


def _gpu(device: int) -> tuple[str, str]:
    import ctypes

    name = ctypes.create_string_buffer(256)
    _call("cuDeviceGetName", name, len(name), device)
    major, minor = (_ask("cuDeviceGetAttribute", part, device) for part in (_MAJOR, _MINOR))
    return name.value.decode(errors="replace"), f"{major}.{minor}"


def _describe(status: int) -> str:
    """In the driver's own words, where it has any."""
    import ctypes

    words = [f"error {status}"]
    for function in ("cuGetErrorName", "cuGetErrorString"):
        text = ctypes.c_char_p()
        if hasattr(_cuda(), function):
            getattr(_cuda(), function)(status, ctypes.byref(text))
        words += [text.value.decode(errors="replace")] if text.value else []
    return ", ".join(words)


def _failure(reason: str, remedy: str | None = None) -> DriverError:
    remedy = remedy or "Repair the driver until `nvidia-smi` works"
    return DriverError(
        f"the NVIDIA driver is installed, but {reason}. {remedy}. To go on without it, set "
        "CUBINET_DEVICE_ARCH to a compute capability such as 9.0"
    )
