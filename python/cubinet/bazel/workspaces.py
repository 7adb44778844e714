"""Finds a Bazel workspace, and the files in it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cubinet import settings

_ROOT_FILES = ("MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE")


def current() -> Path | None:
    """The root of the workspace that contains the working directory, as Bazel finds it."""
    folders = (Path.cwd(), *Path.cwd().parents)
    return next((f for f in folders if any((f / name).is_file() for name in _ROOT_FILES)), None)


def walk(root: str) -> Iterator[os.DirEntry[str]]:
    """The files and links outside ignored and hidden folders and virtual environments."""
    ignore = Path(root, ".bazelignore")
    lines = ignore.read_text("utf-8-sig", "replace").splitlines() if ignore.is_file() else []
    ignored = {os.path.normpath(os.path.join(root, line.strip())) for line in lines if line.strip()}
    ignored.update(str(own.resolve()) for own in (settings.cache_dir(), settings.disk_cache()))
    pending = [root]
    while pending:
        folder, entries = pending.pop(), {}
        with suppress(OSError):
            entries = {entry.name: entry for entry in os.scandir(folder)}
        if folder != root and entries.keys() & {"pyvenv.cfg", "conda-meta"}:
            continue
        for name, entry in entries.items():
            if not entry.is_dir(follow_symlinks=False):
                yield entry
            elif name[0] != "." and name != "__pycache__" and entry.path not in ignored:
                pending.append(entry.path)
