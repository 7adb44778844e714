"""Remembers the digests of tools and headers, so that checking one costs a `stat`.

A digest is reused only for the same path, inode, size and times. No program can set a file's
change time, so an edit always shows, whatever it does to the modification time.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from cubinet.core import keys
from cubinet.core.errors import StoreError
from cubinet.store.entries import Store

_ENTRY = "jit-digests-v1"
_FILE = "digests.json"
_LARGEST = 4096

_SETTLED_NS = 2 * 10**9

# The digests of each store, shared by all threads. They stay in memory, as it may be read-only.
_known: dict[str, dict[str, str]] = {}


def is_settled(status: os.stat_result) -> bool:
    """A second edit within one tick of the file system's clock leaves the times as they are."""
    return time.time_ns() - status.st_ctime_ns > _SETTLED_NS


class Digests:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known = _known.setdefault(store.root, {})
        self._unread = True
        self._used: dict[str, str] = {}
        self._learned = False

    def of(self, path: str) -> str:
        """A file's digest. Empty if it cannot be read."""
        try:
            status = os.stat(path)
            stamp = (
                f"{path}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            )
            # Read late, so that a worker that waited for another's compile gets its digests too.
            if self._unread and stamp not in self._known:
                self._known.update(self._read())
                self._unread = False
            if not (digest := self._known.get(stamp)):
                settled = is_settled(status)
                digest = keys.digest_file(path)
                if not settled:
                    return digest
                self._known[stamp], self._learned = digest, True
        except OSError:
            return ""
        self._used[stamp] = digest
        return digest

    def save(self) -> None:
        """Keeps what was learned for other processes, where the store can be written."""
        if not self._learned or not os.access(self._store.entries, os.W_OK):
            return
        with suppress(StoreError), self._store.lock(_ENTRY), self._store.draft(_ENTRY) as draft:
            older = [item for item in self._read().items() if item[0] not in self._used]
            kept = [*older, *self._used.items()][-max(_LARGEST, len(self._used)) :]
            with open(os.path.join(draft, _FILE), "w") as file:
                file.write(json.dumps(dict(kept)))
        self._learned = False

    def _read(self) -> dict[str, str]:
        """A wrong digest in a damaged file matches no result, so it can only cause a compile."""
        with suppress(OSError, ValueError, TypeError):
            if folder := self._store.find(_ENTRY, os.path.isdir):
                with open(os.path.join(folder, _FILE), "rb") as file:
                    return {**json.load(file)}
        return {}
