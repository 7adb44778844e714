"""Gives Bazel other paths for the folders whose names it would misread."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from cubinet import settings
from cubinet.core.errors import CubinetError

_SPARE = "/var/tmp"


def folder() -> Path:
    """The folder for output bases."""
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
    """Bazel decodes a letter beyond ASCII in a registry's URL to other bytes than it stands for."""
    return (registry if str(registry).isascii() else alias(registry)).as_uri()


def alias(original: Path) -> Path:
    """A link to a folder, at a path with nothing unusual in it."""
    link = _spare(original) / "link"
    with suppress(FileExistsError):
        link.symlink_to(original)
    return link


def runnable(part: Path) -> Path:
    """The installed Bazel, or a copy. Java resolves links in its path, and splits it at colons."""
    if ":" not in f"{part}{part.resolve()}":
        return part
    copy = _spare(part.resolve()) / part.name
    # File by file at every start, since the system may clear old files from the spare folder.
    for source in part.rglob("*"):
        target = copy / source.relative_to(part)
        if source.is_file() and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
                os.replace(shutil.copy2(source, scratch), target)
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
