"""The store's entries: downloads and JIT results, which are checked at each use."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cubinet import settings
from cubinet.core.errors import StoreError
from cubinet.store import drafts, leases

Check = Callable[[str], object]
"""Given an entry's folder, returns a true value if its contents are intact."""

NOEXEC = (
    "{} is on a file system that is mounted noexec. Set CUBINET_CACHE_DIR to a folder on another, "
    "or mount that one with `exec`"
)


def forbids_programs(path: str) -> bool:
    """Whether a path, which need not exist yet, is on a file system that is mounted noexec."""
    path = os.path.abspath(path)
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return bool(os.statvfs(path).f_flag & os.ST_NOEXEC)


class Store:
    """Entries are in `entries/<name>`. A writer holds `locks/<name>` and fills `work/<name>`."""

    def __init__(self) -> None:
        self.root = os.path.join(settings.cache_dir(), "store-v1")
        self.entries, self.locks, self.work, self.leases = (
            os.path.join(self.root, name) for name in ("entries", "locks", "work", "leases")
        )
        self._shared = settings.shared_store()

    def find(self, name: str, intact: Check) -> str | None:
        """An intact entry's folder, which then stays for as long as this process lives."""
        folder = os.path.join(self.entries, name)
        if not self.exists() or not os.path.isdir(folder):
            return None
        leases.hold(self.leases, name)
        if not intact(folder):
            return None
        with suppress(OSError):
            os.utime(folder)
        return folder

    def ensure(self, name: str, intact: Check, fill: Callable[[str], object]) -> str:
        """An entry's folder. If it is absent or damaged, one process fills it and others wait."""
        if folder := self.find(name, intact):
            return folder
        with self.lock(name):
            if folder := self.find(name, intact):
                return folder
            with self.draft(name) as draft:
                fill(draft)
        return os.path.join(self.entries, name)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Excludes other writers of an entry. A holder that dies releases it at once."""
        from filelock import FileLock

        lock = FileLock(os.path.join(self.locks, name), mode=self._mode(0o664))
        with self._writing():
            self._create()
            leases.hold(self.leases, name)
            lock.acquire(poll_interval=0.02)
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def draft(self, name: str) -> Iterator[str]:
        """An empty folder that becomes the entry if the block succeeds. Needs the entry's lock."""
        entry, work = Path(self.entries, name), Path(self.work, name)
        with self._writing(), drafts.draft(entry, work, replace=True) as draft:
            # Another user of a shared store must be able to clear it if this process is killed.
            work.chmod(self._mode(0o2775))
            self._make_folder(str(draft))
            yield str(draft)
            self._seal(str(draft))

    def exists(self) -> bool:
        """Whether the entries' folder is there. It is refused if a stranger could have filled it.

        It starts out private, so only its owner or root can have opened it to a group.
        """
        try:
            status = os.stat(self.root)
        except OSError:
            return False
        if not self._shared and (status.st_uid not in (0, os.geteuid()) or status.st_mode & 0o002):
            raise StoreError(
                f"other users can write to the store {self.root}; set CUBINET_CACHE_DIR to a "
                "folder of your own, or CUBINET_SHARED_STORE=1 if you trust them"
            )
        if not os.access(self.root, os.R_OK | os.X_OK):
            raise StoreError(
                f"the store {self.root} is private to another user; fill it with "
                "CUBINET_SHARED_STORE=1, or set CUBINET_CACHE_DIR to a folder of your own"
            )
        return True

    def _mode(self, shared: int) -> int:
        return shared if self._shared else shared & 0o700

    def _create(self) -> None:
        os.makedirs(os.path.dirname(self.root), exist_ok=True)
        self._make_folder(self.root)
        self.exists()
        for folder in (self.entries, self.locks, self.work):
            self._make_folder(folder)
        with suppress(FileExistsError), open(self.leases, "xb") as file:
            os.chmod(file.fileno(), self._mode(0o664))

    def _make_folder(self, path: str) -> None:
        with suppress(FileExistsError):
            os.mkdir(path, self._mode(0o775))
            os.chmod(path, self._mode(0o2775))

    def _seal(self, draft: str) -> None:
        """Sets modes whatever the umask. Nothing is synced, since each use checks the bytes."""
        for folder, _, names in os.walk(draft):
            os.chmod(folder, self._mode(0o2775))
            for path in (os.path.join(folder, name) for name in names):
                if not os.path.islink(path):
                    os.chmod(path, self._mode(0o444))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"cannot write to the store {self.root} ({error}); "
                "set CUBINET_CACHE_DIR to a writable folder with free space"
            ) from error
