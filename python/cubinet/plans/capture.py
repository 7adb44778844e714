"""Asks the driver whether a stream is capturing a CUDA graph, and when that graph is gone."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from functools import cache

from cubinet.core.errors import CubinetError

_NOT_CAPTURING, _INVALIDATED = 0, 2
_NO_DESTRUCTOR_SYNC = 1
_MOVE_REFERENCE = 1
_SEMAPHORE_BYTES = c_size_t(32)


@dataclass(frozen=True)
class Capture:
    id: int
    graph: int


def capture_on(stream: int) -> Capture | None:
    # The default stream cannot capture, and the query would fail in a thread that has no context.
    if stream == 0:
        return None
    status, capture_id, graph = c_int(), c_uint64(), c_void_p()
    answers = byref(status), byref(capture_id), byref(graph)
    _call("cuStreamGetCaptureInfo_v2", c_void_p(stream), *answers, None, None)
    if status.value == _NOT_CAPTURING:
        return None
    if status.value == _INVALIDATED:
        raise CubinetError("an earlier error broke this stream's graph capture; end the capture")
    return Capture(capture_id.value, graph.value or 0)


class Lifetime:
    """Ends once a graph, its copies and its executables are destroyed and their launches done.

    The driver reports that by calling a destructor on a thread of its own. Python code there
    would wait for the GIL, which deadlocks with a thread that holds it in a CUDA call, and would
    crash once the interpreter has exited. So the destructor is libc's `sem_post`, on memory that
    Python does not own.
    """

    def __init__(self, capture: Capture) -> None:
        libc = _libc()
        self._semaphore = c_void_p(libc.malloc(_SEMAPHORE_BYTES))
        libc.sem_init(self._semaphore, 0, 0)
        token = c_void_p()
        destructor = ctypes.cast(libc.sem_post, c_void_p)
        _call(
            "cuUserObjectCreate", byref(token), self._semaphore, destructor, 1, _NO_DESTRUCTOR_SYNC
        )
        _call("cuGraphRetainUserObject", c_void_p(capture.graph), token, 1, _MOVE_REFERENCE)

    def ended(self) -> bool:
        """Whether the driver has released the graph. Only one thread may ask at a time."""
        if self._semaphore and _libc().sem_trywait(self._semaphore) == 0:
            _libc().free(self._semaphore)
            self._semaphore = c_void_p()
        return not self._semaphore


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_driver(), function)(*arguments):
        text = c_char_p()
        _driver().cuGetErrorString(status, byref(text))
        raise CubinetError(f"{function} failed: {(text.value or b'').decode()} (error {status})")


@cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise CubinetError(f"a CUDA stream needs the NVIDIA driver: {error}") from error


@cache
def _libc() -> ctypes.CDLL:
    # PyDLL keeps the GIL: these calls never block, and are made under a lock.
    libc = ctypes.PyDLL(None)
    libc.malloc.restype = c_void_p
    return libc
