"""Bounds the disk cache.

Bazel does so only while its server idles, and a CI container is gone by then.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

from cubinet.core.values import DAY
from cubinet.store import inventory, prune


def trim_when_due(folder: Path, max_bytes: int) -> None:
    """Trims, unless that would take more than a hundredth of the time since it last did."""
    stamp, start = folder / "cubinet-next-trim", time.time()
    with suppress(OSError):
        if start < stamp.stat().st_mtime < start + DAY:
            return
    trim(folder, max_bytes)
    due = start + 100 * (time.time() - start)
    with suppress(OSError):
        stamp.touch()
        os.utime(stamp, (due, due))


def trim(folder: Path, max_bytes: int) -> None:
    """Drops the files that went unused for a week, then the least recently used."""
    prune.prune(inventory.items(folder, inventory.disk_cache("")), 7 * DAY, max_bytes)
