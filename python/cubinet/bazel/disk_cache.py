"""Bounds the disk cache.

Bazel does so only while its server idles, and a CI container is gone by then.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_DAY = 24 * 3600
_MAX_AGE = 7 * _DAY
_ENTRY = re.compile(r"[0-9a-f]{64}")
_UNFINISHED = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def trim_when_due(folder: Path, max_bytes: int) -> None:
    """Trims, unless that would take more than a hundredth of the time since it last did."""
    stamp, start = folder / "cubinet-next-trim", time.time()
    with suppress(OSError):
        if start < stamp.stat().st_mtime < start + _DAY:
            return
    trim(folder, max_bytes)
    due = start + 100 * (time.time() - start)
    with suppress(OSError):
        stamp.touch()
        os.utime(stamp, (due, due))


def trim(folder: Path, max_bytes: int) -> None:
    """Drops old entries, then the least recently used. It leaves all files but Bazel's alone.

    It takes no lock. To a running build a missing entry is a miss, or an eviction that it survives.
    """
    now = time.time()
    for used, _, path in _files(folder / "tmp", _UNFINISHED):
        if used < now - _DAY:
            _remove(path, used)
    shards = [*folder.glob("ac/??"), *folder.glob("cas/??")]
    total = 0
    for used, size, path in sorted((f for s in shards for f in _files(s, _ENTRY)), reverse=True):
        total += size
        if total > max_bytes or used < now - _MAX_AGE:
            _remove(path, used)


def _files(folder: Path, names: re.Pattern[str]) -> Iterator[tuple[float, int, str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if names.fullmatch(entry.name):
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    yield status.st_mtime, status.st_size, entry.path


def _remove(path: str, used: float) -> None:
    with suppress(OSError):
        # A hit sets the file's time, and another job may have had one since the listing.
        if os.lstat(path).st_mtime == used:
            os.unlink(path)
