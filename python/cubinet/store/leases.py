"""Marks the items of the store that running processes use, so that pruning leaves them.

A lease is a shared lock on one byte of one file, at an offset that the item's name gives. A
process needs one descriptor for any number of items, and the kernel ends its leases with it.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# Locks of the open file, not of the process: a forked worker keeps them, and they also hold
# against a prune in the same process. Pythons built on an old glibc lack the constants.
_F_OFD_SETLK = 37
_F_OFD_SETLKW = 38

_descriptors: dict[tuple[int, int], int] = {}


def hold(path: str, name: str) -> None:
    """Leases an item until this process ends. Nothing happens if the lease file is absent."""
    with suppress(OSError):
        status = os.stat(path)
        file = (status.st_dev, status.st_ino)
        if file not in _descriptors:
            _descriptors[file] = os.open(path, os.O_RDONLY)
        _lock(_descriptors[file], _F_OFD_SETLKW, fcntl.F_RDLCK, name)


@contextmanager
def vacancy(path: str, name: str) -> Iterator[bool]:
    """Whether nobody leases an item. If so, nobody can until the block ends."""
    with open(path, "r+b", buffering=0) as file:
        try:
            _lock(file.fileno(), _F_OFD_SETLK, fcntl.F_WRLCK, name)
        except BlockingIOError:
            vacant = False
        else:
            vacant = True
        yield vacant


def _lock(descriptor: int, command: int, kind: int, name: str) -> None:
    offset = int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:7], "big")
    fcntl.fcntl(descriptor, command, struct.pack("hhqqi4x", kind, os.SEEK_SET, offset, 1, 0))
