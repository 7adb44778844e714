"""Turns a lock's unpacked packages into its part."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

from cubinet.provision.lockfile import Lock


def merge(package: Path, prefix: Path) -> None:
    """Moves a package's files into the folder of all packages, so that links between them work."""
    for path in _files(package):
        if not path.startswith("info/"):
            (prefix / path).parent.mkdir(parents=True, exist_ok=True)
            os.replace(package / path, prefix / path)


def select(lock: Lock, prefix: Path, target: Path) -> None:
    """Fills the folder `target` with the files that the lock keeps.

    Symbolic links become plain files, so that the folder can be sent to a remote worker.
    """
    keep, drop = _matcher(lock.keep), _matcher(lock.drop)
    target.mkdir()
    for path in _files(prefix):
        if keep.match(path) and not drop.match(path) and (prefix / path).is_file():
            start = next((start for start in lock.move if path.startswith(start)), "")
            kept = target / (lock.move.get(start, "") + path.removeprefix(start))
            kept.parent.mkdir(parents=True, exist_ok=True)
            os.link((prefix / path).resolve(), kept)
            if kept.suffix == ".pyc":
                _trust_bytecode(kept)
            elif kept.match("targets/sbsa-linux/lib/stubs/*.so"):
                _mark_as_aarch64(kept)


def _trust_bytecode(path: Path) -> None:
    """Marks bytecode as unchecked (PEP 552), since file times do not reach a remote worker."""
    with path.open("r+b") as file:
        file.seek(4)
        file.write((1).to_bytes(12, "little"))


def _mark_as_aarch64(stub: Path) -> None:
    """Sets ELF's `e_machine`. That is enough, since the linker only reads a link stub's names."""
    with stub.open("r+b") as file:
        file.seek(18)
        file.write((183).to_bytes(2, "little"))


def _matcher(globs: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")


def _files(root: Path) -> Iterator[str]:
    for folder, folders, names in list(os.walk(root)):
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        for name in names + links:
            yield os.path.relpath(os.path.join(folder, name), root)
