"""Finds the files of this machine that a source may reach, whatever `#if` decides.

A target of the rules declares its headers, and a wrapped compile does not. So this follows the
same directives as the rules' scan, but through the real folders.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import filterfalse

from cubinet.build import memo
from cubinet.build.scan import macros
from cubinet.wrap.command import DeclinedError
from cubinet.wrap.disk import Disk, Text


@dataclass
class Ways:
    """What the sandbox needs, beyond the files, for its lookups to end as the real ones did."""

    folders: set[str] = field(default_factory=set)
    """Those that a `..` leaves or enters."""
    links: dict[str, str] = field(default_factory=dict)
    dead_ends: set[tuple[str, str]] = field(default_factory=set)
    """Each name with `..` that leads to nothing, after the folder in which it was tried."""

    def add(self, other: Ways) -> None:
        self.folders |= other.folders
        self.links |= other.links
        self.dead_ends |= other.dead_ends


@dataclass
class Reached:
    files: dict[str, Text] = field(default_factory=dict)
    ways: Ways = field(default_factory=Ways)
    probed: set[str] = field(default_factory=set)
    """The names that `__has_include` may ask for."""


_Found = tuple[list[str], Ways | None]
_NOTHING: _Found = [], None


class Reach:
    """Serves all the sources that have one search path, until the disk's version changes."""

    def __init__(self, disk: Disk, folders: Iterable[str], in_place: Iterable[str]) -> None:
        """A sandbox gets the folders `in_place` whole, and a copy of each other file."""
        # Not even a name with `..` is found from a folder that is absent.
        self._disk, self._folders = disk, list(filter(disk.is_folder, folders))
        self._in_place = tuple(f"{folder}/" for folder in in_place)
        self._searched: dict[str, _Found] = {}
        self._included: dict[str, _Found] = {}
        self._pieced: dict[tuple[str, frozenset[str]], _Found] = {}
        self._names = memo.Memo[tuple[set[str], set[str]]](8)

    def of(self, files: Iterable[str], names: Iterable[str], defines: Iterable[str]) -> Reached:
        """`names` are included by flags or by the compiler, and `defines` are the flags' macros."""
        reached, lines, pending = Reached(), set(defines), list(files)

        def take(found: _Found) -> None:
            pending.extend(filterfalse(reached.files.__contains__, found[0]))
            if found[1]:
                reached.ways.add(found[1])

        for name in names:
            take(self._search(name))
        while pending:
            while pending:
                if (path := pending.pop()) not in reached.files:
                    copied = not path.startswith(self._in_place)
                    reached.files[path] = text = self._disk.text(path, with_content=copied)
                    lines.update(text.directives.macros)
                    take(self._included.get(path) or self._includes(path, text))
            included, reached.probed = self._names.get(
                frozenset(lines), lambda: _pieced_together(lines)
            )
            # A macro's quoted name is looked for beside whichever file uses the macro.
            pieced = frozenset(included | reached.probed)
            for folder in {path.rpartition("/")[0] for path in reached.files}.union(self._folders):
                if (folder, pieced) not in self._pieced:
                    found = (self._spellings(folder, name) for name in pieced)
                    self._pieced[folder, pieced] = _joined(found)
                take(self._pieced[folder, pieced])
        return reached

    def _includes(self, path: str, text: Text) -> _Found:
        if text.directives.assembled:
            raise DeclinedError(f"reaches {path}, which may give the assembler a file to read")
        headers, beside = set(text.directives.headers), os.path.dirname(path)
        found = [self._search(header[1:-1]) for header in headers]
        found += [self._find(beside, header[1:-1]) for header in headers if header[0] == '"']
        self._included[path] = _joined(found)
        return self._included[path]

    def _search(self, name: str) -> _Found:
        """Its match in each folder, so that their order and `#include_next` need no thought."""
        if name not in self._searched:
            self._searched[name] = _joined(self._find(folder, name) for folder in self._folders)
        return self._searched[name]

    def _spellings(self, folder: str, name: str) -> _Found:
        """A name from macros has lost its blanks, and may have any number in it."""

        def spelled(start: str, pieces: list[str]) -> Iterator[str]:
            if not pieces:
                yield start[1:]
                return
            pattern = re.escape(pieces[0].replace(" ", "")).replace(macros.NUMBER, r"\d\w*")
            plain = pieces[0] in ("", ".", "..")
            for piece in pieces[:1] if plain else self._disk.matching(folder + start, pattern):
                yield from spelled(f"{start}/{piece}", pieces[1:])

        names = {name, *(() if name[0] == "/" else spelled("", name.split("/")))}
        return _joined(self._find(folder, each) for each in names)

    def _find(self, folder: str, name: str) -> _Found:
        if name.startswith("/"):
            if not self._disk.entry(*os.path.split(name)):
                return _NOTHING
            raise DeclinedError("includes a header by its absolute path")
        *parts, last = steps = name.split("/")
        # Most names are tried in many folders, and are in one.
        if ".." not in parts and steps[0] != "." and not self._disk.entry(folder, steps[0]):
            return _NOTHING
        home = next((at for at in self._in_place if f"{folder}/".startswith(at)), "")
        at, ways = folder, Ways()
        for part in parts:
            if part == "..":
                ways.folders.add(at := self._disk.real(at) if home else at)
                ways.folders.add(at := os.path.dirname(at))
            elif part not in ("", "."):
                if not ((entry := self._disk.entry(at, part)) and entry.is_folder):
                    break
                at = os.path.join(at, part)
                if entry.is_link and not home:
                    ways.links[at], at = self._disk.real(at), self._disk.real(at)
        else:
            if (entry := self._disk.entry(at, last)) and not entry.is_folder:
                path = os.path.join(at, last)
                if not (path.startswith(home) if home else not path.startswith(self._in_place)):
                    raise DeclinedError(f"finds {name} by a way into or out of installed headers")
                return [path], ways if (ways.folders or ways.links) and not home else None
        return [], Ways(dead_ends={(folder, name)}) if ".." in parts and not home else None


def _pieced_together(lines: set[str]) -> tuple[set[str], set[str]]:
    """The names that macros may make for `#include`, and those for `__has_include`."""
    table = macros.Table(sorted(lines))
    expander = macros.Expander([table])
    try:
        return expander.included(table), expander.probed(table, expander.probes())
    except macros.UncertainError:
        raise DeclinedError("includes a header whose name cannot be told ahead") from None


def _joined(found: Iterable[_Found]) -> _Found:
    some = [each for each in found if each != _NOTHING]
    if len(some) < 2:
        return some[0] if some else _NOTHING
    files, ways = set[str](), None
    for paths, way in some:
        files.update(paths)
        if way:
            (ways := ways or Ways()).add(way)
    return sorted(files), ways
