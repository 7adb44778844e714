"""Finds out what Bazel and other programs use of the store, since they take no leases.

Bazel links to a part once, when it fetches the part's repository. From then on, each command in
that output base counts as a use of everything that the output base links to.
"""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cubinet.core import keys
from cubinet.core.values import DAY
from cubinet.store import inventory

# A folder in `parts`, with a link to each output base that has fetched a part.
_OUTPUT_BASES = ".output-bases"


def register(part: Path, link: Path) -> None:
    """Notes the output base that links to a part, which may lie anywhere."""
    external = link.absolute().parent.parent
    if external.name == "external":
        note = part.parent / _OUTPUT_BASES / keys.digest_value(str(external.parent))[:16]
        with suppress(OSError):
            note.parent.mkdir(exist_ok=True)
            note.symlink_to(external.parent)


def forget_removed_output_bases(root: Path) -> None:
    for folder in inventory.find(root, inventory.Kind("", f"parts/{_OUTPUT_BASES}")):
        for note in Path(folder).iterdir():
            with suppress(OSError):
                if note.is_symlink() and not note.exists():
                    note.unlink()


class Usage:
    """A snapshot of this machine's processes, and of the output bases that it can see."""

    def __init__(self, root: Path) -> None:
        files = {Path(file) for file in set(_open_files()) if file.startswith("/")}
        self._open = {str(path) for file in files for path in (file, *file.parents)}
        # By name, which holds a digest, since a container may mount the store at another path.
        self._linked: dict[str, float] = {}
        # Bazel's downloads have the same name in every store, so they go by their path.
        self._downloads = Path(os.path.realpath(root), inventory.DOWNLOADS.pattern)
        self._downloads_used = 0.0
        bases = {
            *map(Path, inventory.find(root, inventory.OUTPUT_BASES)),
            *(root / "parts" / _OUTPUT_BASES).glob("*"),
            *(file.parent for file in files if file.name.startswith("java.log.")),
        }
        for base in bases:
            with suppress(OSError):
                self._add(Path(os.path.realpath(base)))

    def last_use(self, path: str) -> float:
        """The time of an item's last use by them: 0 for never, and infinity for right now."""
        if path in self._open:
            return math.inf
        if Path(path) == self._downloads:
            return self._downloads_used
        return self._linked.get(os.path.basename(path), 0)

    def _add(self, base: Path) -> None:
        used = (base / "lock").stat().st_mtime
        # A server in another container shows only by this file, which a killed one leaves too.
        may_run = (base / "server/server.pid.txt").exists() and time.time() - used < DAY
        if may_run or str(base) in self._open:
            used = math.inf
        repositories = list(base.glob("external/*"))
        links = [base / "install", *repositories, *(folder / "files" for folder in repositories)]
        targets = [link.readlink() for link in filter(os.path.islink, links)]
        for name in {base.name, *(name for target in targets for name in target.parts)}:
            self._linked[name] = max(used, self._linked.get(name, 0))
        if any(path.is_relative_to(self._downloads.parent) for path in (base, *targets)):
            self._downloads_used = max(used, self._downloads_used)


def _open_files() -> Iterator[str]:
    """What the processes that we may inspect have open, run, or have as working directory."""
    for process in (f"/proc/{name}" for name in os.listdir("/proc") if name.isdecimal()):
        with suppress(OSError):
            for link in ("cwd", *(f"fd/{number}" for number in os.listdir(f"{process}/fd"))):
                with suppress(OSError):
                    yield os.readlink(f"{process}/{link}")
            maps = os.fsdecode(Path(process, "maps").read_bytes())
            yield from (line.split(maxsplit=5)[-1] for line in maps.split("\n") if line)
