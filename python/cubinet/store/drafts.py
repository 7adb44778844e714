"""Makes a file or folder appear whole or not at all, by writing it aside and renaming it."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def draft(destination: Path, work: Path, *, replace: bool = False) -> Iterator[Path]:
    """A path at which to make a file or folder. It becomes `destination` if the block succeeds.

    The path is inside `work`, which is as for `scratch` and on the same file system. An existing
    file is always replaced. An existing folder stays unless `replace` is set, so that of several
    writers with the same content the first one wins.
    """
    with scratch(work):
        yield work / "new"
        destination.parent.mkdir(parents=True, exist_ok=True)
        if replace:
            with suppress(FileNotFoundError):
                destination.rename(work / "old")
        try:
            (work / "new").rename(destination)
        except OSError as error:
            if replace or error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """An empty folder for the length of the block. No other running process may use its name."""
    remove(folder)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        with suppress(OSError):
            remove(folder)


def write(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Fills a draft with files, given by their relative paths and contents."""
    for name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def remove(path: str | Path) -> None:
    """Removes a file or folder if it exists, without following any link."""
    import shutil  # Slow to import, and loading a stored module does not need it.

    with suppress(FileNotFoundError):
        if os.path.islink(path) or not os.path.isdir(path):
            return os.unlink(path)
        with suppress(PermissionError):
            return shutil.rmtree(path)
        # Bazel makes the folders of its outputs read-only.
        for parent, names, _ in os.walk(path):
            for folder in (os.path.join(parent, name) for name in names):
                if not os.path.islink(folder):
                    os.chmod(folder, 0o700)
        shutil.rmtree(path)
