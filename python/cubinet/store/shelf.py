"""A folder of the store, such as `parts`, whose items running processes keep from being pruned."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from cubinet import settings
from cubinet.store import leases

LEASES = ".leases"
"""The shelf's lease file. It is inside, so stores that link to one shelf see the same leases."""

EVERYTHING = "*"
"""A lease of this name covers all of a shelf's items."""


class Shelf:
    """`inventory.KINDS` must describe its items, or `cubinet prune` leaves them alone."""

    def __init__(self, name: str, root: Path | None = None) -> None:
        self.folder = (root or settings.cache_dir()) / name

    def use(self, name: str) -> Path:
        """An item's path, present or not. It counts as used now, and stays while we run."""
        self.lease(name)
        with suppress(OSError):
            os.utime(self.folder / name)
        return self.folder / name

    def work(self) -> Path:
        """A new name for `drafts.scratch` or `drafts.draft`. It is pruned if we are killed."""
        return self.use(f".draft-{os.urandom(8).hex()}")

    def lease(self, name: str) -> None:
        # A shelf that is read-only can still be used.
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / LEASES).touch(exist_ok=False)
        leases.hold(str(self.folder / LEASES), name)
