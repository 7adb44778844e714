"""Gives Bazel other paths for the folders whose names it would misread."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from cubinet import settings
from cubinet.core.errors import CubinetError
from cubinet.store import drafts
from cubinet.store.shelf import Shelf

_SPARE = "/var/tmp"


def folder() -> Path:
    """The folder for Bazel's outputs: the store, unless Bazel cannot take a colon in its path."""
    cache = settings.cache_dir()
    return _spare(cache) if ":" in f"{cache}{cache.resolve()}" else cache


def output_user_root() -> Path:
    root = folder() / "bazel"
    if " " not in str(root):
        return root
    # Bazel copes with a space, but would say at every command that it probably cannot.
    with suppress(OSError, CubinetError):
        root.mkdir(parents=True, exist_ok=True)
        return alias(root)
    return root


def registry_url(registry: Path) -> str:
    """A registry's URL. Bazel would misread a letter beyond ASCII in it."""
    return (registry if str(registry).isascii() else alias(registry)).as_uri()


def alias(original: Path) -> Path:
    """A link to a folder, at a path with nothing unusual in it."""
    link = _spare(original) / "link"
    with suppress(FileExistsError):
        link.symlink_to(original)
    return link


def runnable(part: Path) -> Path:
    """Bazel's part, or a copy if its real path has a colon, at which Java would split it."""
    if ":" not in f"{part}{part.resolve()}":
        return part
    shelf = Shelf("", _spare(part.resolve()))
    copy = shelf.folder / part.name
    # File by file at every start, since the system may clear old files from the spare folder.
    for source in part.rglob("*"):
        file = copy / source.relative_to(part)
        if source.is_file() and not file.exists():
            with drafts.draft(file, shelf.work()) as draft:
                shutil.copy2(source, draft)
    return copy


def _spare(original: Path) -> Path:
    """A folder with a plain name, which is this user's alone and stands for `original`."""
    own = Path(_SPARE, f"cubinet-{os.getuid()}")
    problem = f"Bazel misreads the path {original}, and {own} cannot stand in for it"
    remedy = "Use a folder with no colon or accent in its path; CUBINET_CACHE_DIR moves the cache"
    try:
        own.mkdir(mode=0o700, exist_ok=True)
        status = own.lstat()
    except OSError as error:
        raise CubinetError(f"{problem}: {error.strerror}. {remedy}") from None
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise CubinetError(f"{problem}: it is not yours alone. {remedy}")
    spare = own / hashlib.sha256(os.fsencode(original)).hexdigest()[:16]
    spare.mkdir(exist_ok=True)
    return spare
