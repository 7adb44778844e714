"""Removes items from the store, but none that a running process uses."""

from __future__ import annotations

import fcntl
import math
import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from cubinet.store import drafts, inventory, leases
from cubinet.store.entries import Store
from cubinet.store.inventory import Item
from cubinet.store.shelf import EVERYTHING


def entries(store: Store) -> list[Item]:
    """The downloads and the JIT's results. It refuses a store that is not to be trusted."""
    store.exists()
    return list(inventory.items(Path(store.root).parent, [inventory.ENTRIES]))


class Pruned:
    def __init__(self) -> None:
        self.removed: list[Item] = []
        self.in_use: list[Item] = []
        """Past a bound, and kept for a running process."""
        self.errors: list[OSError] = []


def prune(
    items: Iterable[Item],
    max_age: float,
    max_size: float = math.inf,
    last_use: Callable[[str], float] = lambda path: 0,
    *,
    dry_run: bool = False,
) -> Pruned:
    """Removes what went unused for `max_age` seconds, then the oldest until `max_size` is met.

    `last_use` gives the time of a use that the item's own time does not show, as `Usage` does.
    """
    result, now = Pruned(), time.time()
    dated = sorted((max(item.last_used, last_use(item.path)), item) for item in items)
    size = sum(item.size for _, item in dated if item.kind.lifetime is None)
    for used, item in dated:
        lifetime = item.kind.lifetime
        is_too_much = lifetime is None and size > max_size
        if not is_too_much and now - used <= (max_age if lifetime is None else lifetime):
            continue
        try:
            with ExitStack() as held:
                if used == math.inf or not _claim(item, held):
                    result.in_use += [item] * (lifetime is None)
                    continue
                if not dry_run:
                    _remove(item)
            result.removed.append(item)
        except FileNotFoundError:
            pass
        except OSError as error:
            # An empty lock file in a folder that is read-only is not worth an error.
            result.errors += [error] * bool(item.size)
            continue
        size -= item.size if lifetime is None else 0
    return result


def _claim(item: Item, held: ExitStack) -> bool:
    """Whether an item is still unused. If so, nobody can begin to use it until `held` closes."""
    folder, name = os.path.split(item.path)
    if item.kind.leases:
        file = Path(folder, item.kind.leases)
        if not file.exists():
            file.touch()
        match = re.fullmatch(item.kind.pattern.rpartition("/")[2], name)
        names = (match[1] if match and match.lastindex else name, EVERYTHING)
        if not all(held.enter_context(leases.vacancy(str(file), leased)) for leased in names):
            return False
    if item.kind is inventory.OUTPUT_BASES:
        # Bazel's client locks this file while it starts a server, or runs with --batch.
        lock = held.enter_context(open(f"{item.path}/lock", "rb"))  # noqa: SIM115
        try:
            fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return inventory.last_used(item.path, item.kind) == item.last_used


def _remove(item: Item) -> None:
    path = item.path
    # A folder is moved aside first. If we were killed, half of it would pass for the whole.
    if item.kind.lifetime is None and os.path.isdir(path):
        path = f"{os.path.dirname(path)}/.pruned-{os.urandom(8).hex()}"
        os.rename(item.path, path)
    drafts.remove(path)
