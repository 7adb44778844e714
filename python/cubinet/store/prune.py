"""Removes entries from the store, but none that a running process has used."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cubinet.store import leases
from cubinet.store.entries import Store


@dataclass(frozen=True, order=True)
class Entry:
    last_used: float
    name: str
    size: int


@dataclass(frozen=True)
class Pruned:
    removed: list[Entry] = field(default_factory=list)
    in_use: list[Entry] = field(default_factory=list)
    """Past a bound, and kept for a running process."""
    kept: list[Entry] = field(default_factory=list)


def entries(store: Store) -> list[Entry]:
    """The least recently used first."""
    found = []
    for folder in Path(store.entries).glob("*") if store.exists() else ():
        with suppress(FileNotFoundError):
            size = sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())
            found.append(Entry(folder.stat().st_mtime, folder.name, size))
    return sorted(found)


def prune(store: Store, max_age: float, max_size: float, *, dry_run: bool = False) -> Pruned:
    """Removes what went unused for `max_age` seconds, then the oldest until `max_size` is met."""
    result = Pruned()
    present = entries(store)
    size = sum(entry.size for entry in present)
    for entry in present:
        if time.time() - entry.last_used <= max_age and size <= max_size:
            result.kept.append(entry)
            continue
        with leases.vacancy(store.leases, entry.name) as vacant:
            if vacant and not dry_run:
                _remove(os.path.join(store.entries, entry.name))
        (result.removed if vacant else result.in_use).append(entry)
        size -= entry.size if vacant else 0
    if store.exists() and not dry_run:
        _sweep(store)
    return result


def _sweep(store: Store) -> None:
    """Removes locks, and the drafts of killed writers. A writer leases before it locks."""
    for path in [*Path(store.work).glob("*"), *Path(store.locks).glob("*")]:
        with leases.vacancy(store.leases, path.name) as vacant:
            if vacant:
                _remove(str(path))


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)
