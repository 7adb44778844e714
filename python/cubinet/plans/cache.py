"""The plan cache: which call gets which workspace, and for how long it is kept."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from cubinet.core.errors import InputError
from cubinet.plans import graphs
from cubinet.plans.capture import capture_on

Plan = TypeVar("Plan")

# CU_STREAM_PER_THREAD: one handle that names a different stream in each thread.
_PER_THREAD_STREAM = 2


@dataclass(frozen=True)
class _Entry(Generic[Plan]):
    plan: Plan
    size: int


class PlanCache(Generic[Plan]):
    """Keeps up to `capacity` plans for eager calls, and private ones for each live CUDA graph.

    A plan is any object that owns a workspace. The cache frees one by dropping its reference.
    """

    def __init__(self, capacity: int = 8) -> None:
        if not isinstance(capacity, int) or capacity < 1:
            raise InputError(f"a plan cache's capacity must be an integer from 1, not {capacity!r}")
        self.capacity = capacity
        self._idle: dict[Hashable, _Entry[Plan]] = {}
        self._lock = threading.Lock()
        self._token = object()

    @contextmanager
    def borrow(
        self,
        key: Hashable,
        create: Callable[[int], Plan],
        *,
        device: int,
        stream: int,
        size: int = 0,
    ) -> Iterator[Plan]:
        """Lends a plan that nothing else uses while the block enqueues its work on `stream`.

        Args:
            key: The configuration. Leave out what changes from call to call, such as batch size.
            create: Makes a plan for `size`, when none is kept or the kept one is smaller.
            device: The ordinal of the stream's device.
            stream: The `cudaStream_t`, as an integer.
            size: How much this call needs, in any unit.
        """
        if not isinstance(stream, int):
            raise InputError(
                f"stream must be an integer handle, such as stream.cuda_stream, not {stream!r}"
            )
        # Work on one stream runs in order, so only calls on one stream may share a plan.
        thread = threading.current_thread() if stream == _PER_THREAD_STREAM else None
        slot = (self._token, key, device, stream, thread)
        capture = capture_on(stream)
        graph = graphs.graph_of(capture) if capture else None
        idle = graph.idle if graph else self._idle

        # A lent entry is in no table, so it can be neither lent again nor evicted.
        with self._lock:
            entry = idle.pop(slot, None)
        if entry is None or entry.size < size:
            entry = None  # Frees the smaller plan before the larger is made.
            graphs.release_dead()
            entry = _Entry(create(size), size)
            if graph:
                graph.owned.append((self._token, entry.plan))
        else:
            graphs.release_dead(limit=1)

        # After an exception the plan may be half written, so it is not lent again.
        yield entry.plan

        # `dropped` keeps the plans alive until the lock is released, since a plan's finalizer might
        # use this cache.
        with self._lock:
            dropped = [idle.pop(slot, None)]
            idle[slot] = entry
            if len(self._idle) > self.capacity:
                dropped.append(self._idle.pop(next(iter(self._idle))))

    def __len__(self) -> int:
        """The number of plans kept for eager calls."""
        with self._lock:
            return len(self._idle)

    def captured(self) -> int:
        """Frees the plans of dead graphs, and returns the number of plans that live graphs own."""
        graphs.release_dead()
        return graphs.count_owned(self._token)

    def clear(self) -> None:
        """Frees every plan that is neither lent nor owned by a live graph."""
        with self._lock:
            dropped = self._idle.copy()
            self._idle.clear()
        dropped.clear()
        graphs.release_dead()
