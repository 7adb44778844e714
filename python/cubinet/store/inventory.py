"""Lists what cubinet has put into the store.

CUBINET_CACHE_DIR may be a folder that holds other files too, so only exact names count, and no
link is followed.
"""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cubinet.core.values import DAY
from cubinet.store.shelf import LEASES


class Kind(NamedTuple):
    title: str
    pattern: str
    """A regular expression for each step of an item's path below the store, joined by slashes.

    If the last one has a group, that is the name by which the item is leased.
    """
    leases: str | None = LEASES
    """The lease file, relative to the folder that holds the item."""
    marker: str = ""
    """A path that exists inside every item. A change to it counts as a use."""
    lifetime: float | None = None
    """For what nothing will use again: the seconds after which it goes, whatever the bounds."""


class Item(NamedTuple):
    last_used: float
    path: str
    size: int
    kind: Kind


def _hex(digits: int) -> str:
    return f"[0-9a-f]{{{digits}}}"


def disk_cache(prefix: str) -> list[Kind]:
    """Bazel's disk cache has no leases. To a running build, a missing file is only a miss."""
    uuid = "-".join(map(_hex, (8, 4, 4, 4, 12)))
    return [
        Kind("disk cache", f"{prefix}(ac|cas)/../{_hex(64)}", None),
        Kind("leftovers", f"{prefix}tmp/{uuid}", None, lifetime=DAY),
    ]


_SHELVES = "(parts|rules|editable|builds|wrap|tmp)"
_REPODATA = r"(?:json|info\.json|lock|shards-cache-v1)"

ENTRIES = Kind("entries", "store-v1/entries/[^.].*", "../leases")
BUILDS = Kind("recorded builds", f"builds/{_hex(16)}")
OUTPUT_BASES = Kind("Bazel output bases", f"bazel/{_hex(32)}", None, marker="lock")
DOWNLOADS = Kind("Bazel's downloads", "bazel/cache", None, marker="repos/v1")
TOOLCHAINS = [Kind("parts", f"parts/[^.].*-{_hex(16)}"), DOWNLOADS]
"""What a build cannot do without, and only a network can bring back."""
KINDS = [
    ENTRIES,
    *TOOLCHAINS,
    Kind("unpacked rules", f"rules/{_hex(32)}", marker="python/cubinet"),
    Kind("editable builds", f"editable/{_hex(32)}"),
    Kind("workspaces of wrap", r"wrap/\d+", marker="MODULE.bazel"),
    BUILDS,
    Kind("conda indexes", rf"repodata/{_hex(8)}\.{_REPODATA}|shards-v1"),
    OUTPUT_BASES,
    *disk_cache("disk/"),
    Kind("leftovers", "store-v1/(work|locks)/.+", "../leases", lifetime=0),
    Kind("leftovers", rf"{_SHELVES}/\.draft-{_hex(16)}", lifetime=0),
    Kind("leftovers", rf"{_SHELVES}|bazel|repodata/\.pruned-{_hex(16)}", None, lifetime=0),
    Kind("leftovers", rf"store-v1/entries/\.pruned-{_hex(16)}", None, lifetime=0),
    # An install that failed goes on from its downloads.
    Kind("leftovers", rf"parts/\.(.+-{_hex(16)})\.(?:lock|partial|downloads)", lifetime=DAY),
    # Version 0.1 gave its drafts these names, and did not lease them.
    Kind("leftovers", r"parts/\.installer\w{8}", None, lifetime=DAY),
    Kind("leftovers", r"rules/\.\w{8}", None, "module/python/cubinet", DAY),
    Kind("leftovers", r"tmp/build-\w{8}", None, "output/DO_NOT_BUILD_HERE", DAY),
]


def items(root: Path, kinds: Iterable[Kind] = KINDS) -> Iterator[Item]:
    for kind in kinds:
        for found in find(root, kind):
            # It may go at any moment, or lack the marker.
            with suppress(OSError):
                yield Item(last_used(found, kind), found, _size(found), kind)


def find(root: Path, kind: Kind) -> list[str]:
    """The real paths that match a kind's pattern."""
    paths = [os.path.realpath(root)]
    for step in map(re.compile, kind.pattern.split("/")):
        paths = [
            entry.path
            for path in paths
            for entry in _listing(path)
            if step.fullmatch(entry.name) and not entry.is_symlink()
        ]
    return paths


def links(root: Path) -> list[str]:
    """The store's folders that are links, and so are not listed."""
    names = re.compile("|".join(kind.pattern.partition("/")[0] for kind in KINDS))
    return [e.path for e in _listing(str(root)) if e.is_symlink() and names.fullmatch(e.name)]


def last_used(path: str, kind: Kind) -> float:
    changed = os.lstat(path).st_mtime
    return max(changed, os.lstat(f"{path}/{kind.marker}").st_mtime) if kind.marker else changed


def _size(path: str) -> int:
    size, pending = 0, [path]
    while pending:
        with suppress(OSError):
            status = os.lstat(path := pending.pop())
            if stat.S_ISDIR(status.st_mode):
                pending += (entry.path for entry in _listing(path))
            else:
                size += status.st_size
    return size


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
