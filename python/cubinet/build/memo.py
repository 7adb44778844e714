"""What a persistent worker remembers from one action to the next."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(Generic[Value]):
    """Holds the most recently used values. A key must cover all that its value depends on."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, Value] = {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        self._values[key] = value = self._values.pop(key) if key in self._values else compute()
        if len(self._values) > self._size:
            del self._values[next(iter(self._values))]
        return value


def stamp(path: str) -> Hashable:
    """Changes when a file is replaced. Only for files that nobody edits in place."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
