"""Reads the machine's files once for all compiles, and tells when what it read has changed."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from cubinet.build import memo, scanned
from cubinet.build.scan import includes
from cubinet.core import keys
from cubinet.store.digests import is_settled


class Entry(NamedTuple):
    is_folder: bool
    is_link: bool


class Text(NamedTuple):
    """A source or a header."""

    digest: str
    directives: includes.Directives
    mentions: frozenset[str]
    """Those of the watched words that it may use."""
    content: scanned.Content | None


@dataclass
class _Folder:
    stamp: Hashable
    entries: dict[str, Entry]
    asked: set[str] = field(default_factory=set)
    patterns: dict[str, list[str]] = field(default_factory=dict)


class Disk:
    def __init__(self, watched: Sequence[str]) -> None:
        self.version = 0
        """It grows when an answer that was given no longer holds."""
        self._watched = watched
        self._folders: dict[str, _Folder] = {}
        self._digests: dict[str, tuple[Hashable, str]] = {}
        self._texts: dict[str, Text] = {}
        self._reals: dict[str, str] = {}

    def entry(self, folder: str, name: str) -> Entry | None:
        known = self._folders.get(folder) or self._folder(folder)
        known.asked.add(name)
        return known.entries.get(name)

    def is_folder(self, path: str) -> bool:
        return path == "/" or bool((entry := self.entry(*os.path.split(path))) and entry.is_folder)

    def matching(self, folder: str, pattern: str) -> list[str]:
        """The names in a folder whose spelling without blanks matches a regular expression."""
        known = self._folders.get(folder) or self._folder(folder)
        if pattern not in known.patterns:
            known.patterns[pattern] = _matching(known.entries, pattern)
        return known.patterns[pattern]

    def real(self, path: str) -> str:
        if path not in self._reals:
            self._reals[path] = os.path.realpath(path)
        return self._reals[path]

    def digest(self, path: str) -> str:
        if path not in self._digests:
            self._digests[path] = _stamp(path), keys.digest_file(path)
        return self._digests[path][1]

    def text(self, path: str, *, with_content: bool) -> Text:
        """It has the content only if asked to, whatever an earlier compile asked for."""
        known = self._texts.get(path)
        if known and bool(known.content) == with_content:
            return known
        if known and known.content:
            return known._replace(content=None)
        stamp = _stamp(path)
        with open(path, "rb", buffering=0) as file:
            data = file.read()
        content = scanned.content(data) if with_content else None
        digest = content.digest if content else hashlib.sha256(data).hexdigest()
        self.version += self._digests.get(path, (None, digest))[1] != digest
        self._digests[path] = stamp, digest
        used = (w for w in self._watched if w.encode() in data and includes.mentions(data, w))
        self._texts[path] = Text(digest, includes.directives(data), frozenset(used), content)
        return self._texts[path]

    def refresh(self) -> None:
        """Looks again at all that was asked for."""
        changed = [self._file_changed(path) for path in list(self._digests)]
        changed += [self._folder_changed(path) for path in self._folders]
        reals = {path: os.path.realpath(path) for path in self._reals}
        self.version += any(changed) or reals != self._reals
        self._reals = reals

    def _folder(self, path: str) -> _Folder:
        self._folders[path] = _Folder(_stamp(path), _list(path))
        return self._folders[path]

    def _file_changed(self, path: str) -> bool:
        stamp, digest = self._digests[path]
        if stamp and stamp == memo.stamp(path):
            return False
        del self._digests[path]
        with suppress(OSError):
            if self.digest(path) == digest:
                return False
        self._texts.pop(path, None)
        return True

    def _folder_changed(self, path: str) -> bool:
        """Objects appear beside generated headers, and change nothing that was asked for."""
        known = self._folders[path]
        if known.stamp and known.stamp == memo.stamp(path):
            return False
        known.stamp, before, known.entries = _stamp(path), known.entries, _list(path)
        differing = dict(before.items() ^ known.entries.items())
        if matched := any(_matching(differing, pattern) for pattern in known.patterns):
            known.patterns.clear()
        return matched or not known.asked.isdisjoint(differing)


def _stamp(path: str) -> Hashable:
    """None unless every later change will give another."""
    with suppress(OSError):
        if is_settled(os.stat(path)):
            return memo.stamp(path)
    return None


def _list(folder: str) -> dict[str, Entry]:
    try:
        with os.scandir(folder) as found:
            present = (entry for entry in found if entry.is_dir() or entry.is_file())
            return {entry.name: Entry(entry.is_dir(), entry.is_symlink()) for entry in present}
    except (FileNotFoundError, NotADirectoryError):
        return {}


def _matching(entries: dict[str, Entry], pattern: str) -> list[str]:
    matches = re.compile(pattern).fullmatch
    return [name for name in entries if matches(name.replace(" ", ""))]
