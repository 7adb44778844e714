"""Finds the declared files that a source may reach. It keeps too many, and never too few."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product

from cubinet.build.scan import includes, macros
from cubinet.build.scan.lookup import Declared
from cubinet.build.scan.summary import Summary
from cubinet.build.scanned import LARGEST_REMEMBERED, Content, Layout, content
from cubinet.core.errors import InputError

_remembered = lru_cache(maxsize=2048)(includes.directives)


@dataclass(frozen=True)
class Search:
    """What a compile's command and its trees add to the sources."""

    folders: list[str]
    """A name keeps its match in each, so their order and `#include_next` need no thought."""
    names: list[str] = field(default_factory=list)
    """The files that flags name."""
    defines: list[str] = field(default_factory=list)
    """The flags' macros, as lines of `Directives.macros`."""
    summaries: list[Summary] = field(default_factory=list)


class Reach:
    """Starts with what any source may reach, by a flag or in place of a tree's header."""

    def __init__(self, declared: Declared, search: Search) -> None:
        self._declared, self._search = declared, search
        self._folders = {".", *search.folders}
        self._layout = Layout()
        self._reached: set[str] = set()
        self._contents: dict[str, Content] = {}
        self._pending: list[str] = []
        self._macros = set(search.defines)
        self.assembled: set[str] = set()
        """What the reached files ask the assembler for."""
        # A search folder may lead into a tree by `..` or by a link.
        for folder in search.folders:
            declared.find(f"{folder}/", self._layout)
        self._want(search.names)
        for tree in search.summaries:
            self._want(tree.names_among(declared.file_names))

    def add(self, source: str) -> None:
        self._keep(source)

    def add_assembled(self, names: Iterable[str]) -> None:
        for name in names:
            if name:
                self._want([name])
            else:
                self._keep_all()

    def layout(self) -> Layout:
        """Follows all that was added, and gives the sandbox's files, folders and links."""
        self._follow()
        layout = Layout()
        layout.add(self._layout)
        layout.add_files(self._contents, self._declared.real_file)
        return layout

    def _follow(self) -> None:
        while True:
            while self._pending:
                self._read(self._pending.pop())
            try:
                names = self._pieced_together()
            except macros.UncertainError:
                self._keep_all()
                names = set()
            # A macro's quoted name is looked for beside whichever file uses the macro.
            beside = {posixpath.dirname(path) for path in self._reached}
            self._want([spelled for name in names for spelled in self._spellings(name)], beside)
            if not self._pending:
                return

    def _read(self, path: str) -> None:
        with open(self._declared.files[path], "rb", buffering=0) as file:
            data = file.read()
        self._contents[path] = content(data)
        found = (_remembered if len(data) <= LARGEST_REMEMBERED else includes.directives)(data)
        self._want([header[1:-1] for header in found.headers], [posixpath.dirname(path)])
        self._macros.update(found.macros)
        self.assembled.update(found.assembled)
        self.add_assembled(found.assembled)

    def _pieced_together(self) -> set[str]:
        own, trees = macros.Table(sorted(self._macros)), self._search.summaries
        expander = macros.Expander([own, *(tree.table for tree in trees)])
        probes = expander.probes()
        probed = expander.probed(own, probes)
        if outside := [name for name in probed if name.startswith("/")]:
            raise InputError(
                f"__has_include asks for {min(outside)}, and whether that exists is in no cache "
                "key. Declare the header, and probe it by a relative path"
            )
        found = probed | expander.included(own)
        for tree in trees:
            found |= tree.pieced_together(expander, own, trees, probes)
        return found

    def _spellings(self, name: str) -> Iterator[str]:
        """The paths that a name from macros may stand for."""
        declared = self._declared
        file_name = name.rpartition("/")[2].replace(" ", "")
        if not (file_name in declared.names or macros.NUMBER in name or ".." in name):
            return iter(())
        choices = [
            declared.matching(re.escape(piece).replace(macros.NUMBER, r"\d\w*"))
            if macros.NUMBER in piece
            else {piece, *declared.names.get(piece, ())}
            for piece in name.split("/")
        ]
        return map("/".join, product(*choices))

    def _want(self, names: Iterable[str], beside: Iterable[str] = ()) -> None:
        folders = self._folders.union(beside)
        for name in names:
            # With `..`, even the way into a tree may need a folder.
            is_declared = name.rpartition("/")[2] in self._declared.file_names
            if name[:1] != "/" and (is_declared or ".." in name):
                for folder in folders:
                    self._keep(f"{folder or '.'}/{name}")

    def _keep(self, path: str) -> None:
        if (found := self._declared.find(path, self._layout)) and found not in self._reached:
            self._reached.add(found)
            self._pending.append(found)

    def _keep_all(self) -> None:
        for path in self._declared.paths:
            self._keep(path)
