"""What a result's record says of a folder, and whether that still holds.

`folder/` stands with the names that it lacked, and `folder/**` with a digest of all names below it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

TREE = "**"


def lacking(names: Iterable[str]) -> str:
    return "/".join(sorted(names))


def newcomer(folder: str, lacked: str) -> str | None:
    """The path of a name that the folder lacked, and has now."""
    for name in lacked.split("/"):
        if os.access(folder + name, os.F_OK):
            return folder + name
    return None


def tree(root: str) -> dict[str, list[str]]:
    """The files of each folder below `root`. Links are followed, but not round a loop."""
    names, seen = {}, set()
    for folder, below, files in os.walk(root, followlinks=True):
        status = os.stat(folder)
        if (status.st_dev, status.st_ino) in seen:
            below.clear()
        seen.add((status.st_dev, status.st_ino))
        below.sort()
        names[folder.removeprefix(root)] = sorted(files)
    return names
