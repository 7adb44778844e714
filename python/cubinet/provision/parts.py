"""Installs parts into the store. A part's folder appears whole or not at all."""

from __future__ import annotations

import sys
from pathlib import Path

from cubinet import settings
from cubinet.core.errors import CubinetError
from cubinet.notice import say
from cubinet.provision.lockfile import Lock, builtin_locks
from cubinet.store import drafts
from cubinet.store.shelf import Shelf


def builtin(name: str) -> tuple[Path, Lock]:
    """Installs one of cubinet's own locks, such as `cuda-13.0`."""
    path = builtin_locks()[name]
    return install(path), Lock.read(path)


def importable(name: str, below: str = "") -> Path:
    """Installs one of cubinet's own locks, and lets this process import its Python packages."""
    part, _ = builtin(name)
    _put_on_path(part / below)
    return part


def location(lock_path: Path) -> Path:
    """Where a lock's part is, or would be, installed. It is not pruned while this process runs."""
    return _folder(lock_path, Lock.read(lock_path))


def install(lock_path: Path) -> Path:
    """The folder of the part that a lock describes, installed now unless it is there."""
    lock = Lock.read(lock_path)
    part = _folder(lock_path, lock)
    if not part.exists():
        try:
            _load_installer()
            _install(lock, lock_path.stem, part)
        except OSError as error:
            raise CubinetError(
                f"cannot install {part}: {error}. Set CUBINET_CACHE_DIR to a writable folder "
                "with 3 GB free"
            ) from error
    return part


def use_installer() -> None:
    """Prepares this process to make locks: loads the conda client, and checks its channel."""
    _load_installer()
    from cubinet.provision import conda

    conda.address(Lock())
    settings.trust_ca_bundle()


def _load_installer() -> None:
    """Makes the pinned conda client, HTTP client and file lock importable.

    The library for file locks is not installed yet, so processes that race each unpack a copy, and
    the first to finish wins.
    """
    from cubinet.provision import pypi

    path = builtin_locks()["installer"]
    lock = Lock.read(path)
    part = _folder(path, lock)
    if not part.exists():
        say("installing the conda client")
        with drafts.draft(part, Shelf("parts").work()) as draft:
            pypi.unpack(lock, draft)
    _put_on_path(part)


def _put_on_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _folder(lock_path: Path, lock: Lock) -> Path:
    return Shelf("parts").use(f"{lock_path.stem}-{lock.digest[:16]}")


def unpack(lock: Lock, scratch: Path, label: str, downloads: Path | None = None) -> Path:
    """Unpacks all of a lock's packages into one folder in `scratch`. Call `use_installer` first."""
    from cubinet.provision import conda, layout, pypi, sdists

    prefix = scratch / "prefix"
    prefix.mkdir(parents=True)
    for package in conda.unpack(lock, scratch, downloads or scratch / "downloads", label):
        layout.merge(package, prefix)
    if lock.pypi:
        pypi.unpack(lock, scratch / "wheels" / "site-packages")
        layout.merge(scratch / "wheels", prefix)
    for pinned, digest in lock.sdist.items():
        importable("unearth")
        sdists.unpack(pinned, digest, scratch / pinned)
        layout.merge(scratch / pinned, prefix)
    return prefix


def _install(lock: Lock, label: str, part: Path) -> None:
    from filelock import FileLock, Timeout

    from cubinet.provision import layout

    guard = FileLock(part.with_name(f".{part.name}.lock"))
    try:
        held = guard.acquire(timeout=1)
    except Timeout:
        say(f"another process is installing {label}")
        held = guard.acquire()
    with held:
        if part.exists():
            return
        # If this install fails, the next one clears the first folder and reuses the second.
        scratch = part.with_name(f".{part.name}.partial")
        downloads = part.with_name(f".{part.name}.downloads")
        say(f"installing {label} into {part.parent}")
        with drafts.draft(part, scratch) as draft:
            layout.select(lock, unpack(lock, scratch, label, downloads), draft)
        drafts.remove(downloads)
