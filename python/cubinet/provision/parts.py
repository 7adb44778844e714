"""Installs parts into the cache. A part's folder appears whole or not at all."""

from __future__ import annotations

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from cubinet import settings
from cubinet.core.errors import CubinetError
from cubinet.provision.lockfile import LOCKS, Lock


def builtin(name: str) -> tuple[Path, Lock]:
    """Installs one of cubinet's own locks, such as `cuda-13.0`."""
    path = LOCKS / f"{name}.json"
    return install(path), Lock.read(path)


def location(lock_path: Path) -> Path:
    """Where the part that a lock describes is, or would be, installed."""
    return _folder(lock_path, Lock.read(lock_path))


def install(lock_path: Path) -> Path:
    """The folder of the part that a lock describes, installed now unless it is there."""
    lock = Lock.read(lock_path)
    target = _folder(lock_path, lock)
    if not target.exists():
        try:
            _load_installer()
            _install(lock, lock_path.stem, target)
        except OSError as error:
            raise CubinetError(
                f"cannot install {target}: {error}. Set CUBINET_CACHE_DIR to a writable folder "
                "with 3 GB free"
            ) from error
    return target


def use_installer() -> None:
    """Prepares this process to make locks, for which the conda client itself asks the channel."""
    _load_installer()
    from cubinet.provision import conda

    conda.address(Lock())
    settings.trust_ca_bundle()


def _load_installer() -> None:
    """Makes the pinned conda client, HTTP client and file lock importable.

    No lock can be taken before this, so racing processes each unpack, and one rename wins.
    """
    from cubinet.provision import pypi

    path = LOCKS / "installer.json"
    lock = Lock.read(path)
    target = _folder(path, lock)
    if not target.exists():
        print("cubinet: installing the conda client", file=sys.stderr, flush=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".installer") as scratch:
            pypi.unpack(lock, Path(scratch, "files"))
            with contextlib.suppress(OSError):
                Path(scratch, "files").rename(target)
    if str(target) not in sys.path:
        sys.path.insert(0, str(target))


def _folder(lock_path: Path, lock: Lock) -> Path:
    return settings.cache_dir() / "parts" / f"{lock_path.stem}-{lock.digest[:16]}"


def unpack(lock: Lock, scratch: Path, label: str, downloads: Path | None = None) -> Path:
    """A folder in `scratch` with every file of a lock's packages. Needs `use_installer`."""
    from cubinet.provision import conda, layout, pypi

    prefix = scratch / "prefix"
    prefix.mkdir(parents=True)
    for package in conda.unpack(lock, scratch, downloads or scratch / "downloads", label):
        layout.merge(package, prefix)
    if lock.pypi:
        pypi.unpack(lock, scratch / "wheels" / "site-packages")
        layout.merge(scratch / "wheels", prefix)
    return prefix


def _install(lock: Lock, label: str, target: Path) -> None:
    from filelock import FileLock, Timeout

    from cubinet.provision import layout

    guard = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        held = guard.acquire(timeout=1)
    except Timeout:
        print(f"cubinet: another process is installing {label}", file=sys.stderr, flush=True)
        held = guard.acquire()
    with held:
        if target.exists():
            return
        # The names are fixed. The next run clears the first, and goes on from the second.
        scratch = target.with_name(f".{target.name}.partial")
        downloads = target.with_name(f".{target.name}.downloads")
        shutil.rmtree(scratch, ignore_errors=True)
        print(f"cubinet: installing {label} into {target.parent}", file=sys.stderr, flush=True)
        try:
            layout.select(lock, unpack(lock, scratch, label, downloads), scratch / "part")
            (scratch / "part").rename(target)
            shutil.rmtree(downloads, ignore_errors=True)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
