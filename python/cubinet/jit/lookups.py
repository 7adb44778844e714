"""Finds the places where a new file would change what a compile reads.

The compilers list the files that they read, but not the folders in which they looked first. So
each name that was read or probed is tried in every folder of the search path, in any order.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cache
from os.path import basename, dirname, isabs, join, normpath
from pathlib import Path

from cubinet.build.scan import includes, macros

# Each `NAME` or `NAME=VALUE` that a flag may define, in any spelling.
_DEFINE = re.compile(r"(?:^(?!-)|-D\s*|define-macro[= ]|,(?!-))(\w+(?:\([^)]*\))?)(?=(=)?(.*))")
_LIBRARY = re.compile(r"(lib.+?)\.(?:a|so(?:\.\d+)*)")


@dataclass
class Watched:
    """Absolute paths, apart from the names in `absent`."""

    absent: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The names that each folder lacks."""
    used: set[str] = field(default_factory=set)
    """Files that a probe found, or that were read under another path."""
    unused: set[str] = field(default_factory=set)
    """Files that a search passed over or did not get to, unless they came after it."""
    trees: set[str] = field(default_factory=set)
    """Folders in which any name may have been probed."""


class Lookups:
    """What it learns of the file system it keeps, for the variants of one batch."""

    def __init__(self) -> None:
        self._text = cache(_text)
        self._real: Callable[[str], str] = cache(os.path.realpath)
        self._exists: Callable[[str], bool] = cache(os.path.exists)

    def headers(
        self,
        watched: Watched,
        folders: Collection[str],
        read: Collection[str],
        fixed: Iterable[str],
        flags: Iterable[str],
    ) -> None:
        """`read` are installed files. `fixed` are those that a lock or the key covers."""
        texts = {path: self._text(path) for path in [*read, *fixed]}
        probes = probed(texts.values(), flags)
        homes = {self._real(dirname(path)) for path in read}
        if probes is None:
            roots = {*folders, *homes}
            watched.trees |= {r for r in roots if not any(r.startswith(f"{o}/") for o in roots)}
        real, listed = set(map(self._real, read)), set(map(normpath, read))
        # These also stand for `-include`, and for an `#include` that a macro makes.
        names = {
            path.removeprefix(f"{folder}/")
            for path in real | listed
            for folder in folders
            if path.startswith(f"{folder}/")
        }
        # gcc lists a system header by its link's target, which may have another name.
        written = {operand for text in texts.values() for operand in text.headers}
        for name in {operand[1:-1] for operand in written} - names:
            paths = filter(self._exists, (join(folder, name) for folder in folders))
            if not real.isdisjoint(map(self._real, paths)):
                names.add(name)
        places = {join(folder, name) for folder in folders for name in names}
        for path in read:
            beside = {operand[1:-1] for operand in texts[path].headers if operand[0] == '"'}
            if any(line.startswith("include ") for line in texts[path].macros):
                beside |= names
            places.update(join(dirname(path), name) for name in beside)
        for path in self._present(watched, places):
            if self._real(path) not in real:
                watched.unused.add(path)
            elif normpath(path) not in listed:
                watched.used.add(path)
        starts = {*folders, *homes} or {"/"}
        watched.used |= self._present(watched, {join(at, n) for n in probes or () for at in starts})

    def libraries(self, watched: Watched, folders: Collection[str], read: Collection[str]) -> None:
        """`-lx` takes libx.so or libx.a, from the first folder that has either."""
        names = set(map(basename, read))
        for match in filter(None, map(_LIBRARY.fullmatch, [*names])):
            names |= {f"{match[1]}.so", f"{match[1]}.a"}
        # A linker script looks for what it names beside itself first.
        starts = {*folders, *(self._real(dirname(path)) for path in read)}
        watched.unused |= self._present(watched, {join(at, n) for at in starts for n in names})

    def _present(self, watched: Watched, paths: Iterable[str]) -> set[str]:
        """The files among `paths`. Of each absent one, notes the first part that is missing."""
        files = set()
        for path in filter(isabs, paths):
            if not self._exists(path):
                while not self._exists(dirname(path)):
                    path = dirname(path)
                watched.absent[dirname(path)].add(basename(path))
            elif os.path.isfile(path):
                files.add(path)
        return files


def probed(texts: Iterable[includes.Directives], flags: Iterable[str]) -> set[str] | None:
    """The names that `__has_include` may ask for. None where they cannot be told."""
    lines = {line for text in texts for line in text.macros}
    for name, equals, body in (found for flag in flags for found in _DEFINE.findall(flag)):
        lines.add(f"define {name} {body if equals else 1}")
    table = macros.Table(sorted(lines))
    expander = macros.Expander([table])
    try:
        names = expander.probed(table, expander.probes())
    except macros.UncertainError:
        return None
    return None if any(macros.NUMBER in name for name in names) else names


def _text(path: str) -> includes.Directives:
    try:
        source = Path(path).read_bytes()
    except OSError:
        source = b""
    # What the assembler embeds is no header.
    return includes.directives(b"" if b"\0" in source[:1024] else source)
