"""Keeps objects alive for as long as the CUDA graph that was captured with them."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from cubinet.plans.capture import Capture, Lifetime


@dataclass
class Graph:
    lifetime: Lifetime
    # The plans that later calls in the same capture may use again.
    idle: dict[Hashable, Any] = field(default_factory=dict)
    # Every plan that a node may refer to, with a token of the cache that made it.
    owned: list[tuple[object, object]] = field(default_factory=list)


# Graphs belong to the process: one may outlive the cache that planned for it.
_graphs: OrderedDict[int, Graph] = OrderedDict()
_lock = threading.Lock()


def graph_of(capture: Capture) -> Graph:
    with _lock:
        if capture.id not in _graphs:
            _graphs[capture.id] = Graph(Lifetime(capture))
        return _graphs[capture.id]


def count_owned(token: object) -> int:
    with _lock:
        return sum(maker is token for graph in _graphs.values() for maker, _ in graph.owned)


def release_dead(limit: int | None = None) -> None:
    """Forgets the destroyed graphs. With `limit`, it checks only that many, in rotation."""
    # This keeps their plans alive until the lock is released, since a finalizer might take it.
    dead = []
    with _lock:
        for _ in range(len(_graphs) if limit is None else min(limit, len(_graphs))):
            capture_id, graph = _graphs.popitem(last=False)
            if graph.lifetime.ended():
                dead.append(graph)
            else:
                _graphs[capture_id] = graph
