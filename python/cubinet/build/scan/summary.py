"""What a scan needs to know of a vendored or toolchain tree, so that it need not read the tree."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from cubinet.build.scan import includes, macros
from cubinet.core import keys

_NOT_HEADERS = (".a", ".o", ".so", ".bc", ".py", ".pyc", ".cubin")


@dataclass(frozen=True, eq=False)
class Summary:
    digest: str
    names: list[str]
    """The headers that it may look for on the search path."""
    lines: str
    """Its `Directives.macros`, sorted."""
    pieced: list[str] | None
    """The names that its own macros piece together. None where that cannot be told."""
    consulted: list[str]
    """The macros whose definitions elsewhere could add to those."""
    probes: list[str]

    @classmethod
    def of(cls, root: str, folders: Iterable[str]) -> Summary:
        """`folders` are those of the tree that are on the search path."""
        files = keys.digest_tree(root)
        names, lines = set[str](), set[str]()
        for path in files:
            if path.endswith(_NOT_HEADERS) or _is_program(Path(root, path)):
                continue
            found = includes.directives(Path(root, path).read_bytes())
            lines.update(found.macros)
            names.update(filter(None, found.assembled))
            for header in found.headers:
                beside = os.path.normpath(os.path.join(os.path.dirname(path), header[1:-1]))
                if header[0] != '"' or beside not in files:
                    names.add(header[1:-1])
        # The compilers include some files by themselves, such as stdc-predef.h.
        for folder in folders:
            start = "" if folder == "." else f"{folder}/"
            names.update(path.removeprefix(start) for path in files if path.startswith(start))
        table = macros.Table(sorted(lines))
        expander = macros.Expander([table])
        probes = expander.probes()
        try:
            pieced = sorted(expander.included(table) | expander.probed(table, probes))
        except macros.UncertainError:
            pieced = None
        text, consulted = "\n".join(sorted(lines)), sorted(expander.consulted)
        return cls(keys.digest_value(files), sorted(names), text, pieced, consulted, sorted(probes))

    @classmethod
    def read(cls, path: str) -> Summary:
        return cls(**json.loads(Path(path).read_bytes()))

    def write(self, path: str) -> None:
        Path(path).write_text(keys.canonical(asdict(self)))

    @cached_property
    def table(self) -> macros.Table:
        return macros.Table(self.lines.split("\n"))

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        """A name with `..` stands under the empty text, since its way matters in any case."""
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault("" if ".." in name else name.rpartition("/")[2], []).append(name)
        return names

    def names_among(self, file_names: set[str]) -> list[str]:
        """Those of `names` that may lead to a file with one of these names."""
        known = self._by_file_name
        return [name for key in known.keys() & {"", *file_names} for name in known[key]]

    def pieced_together(
        self, expander: macros.Expander, own: macros.Table, trees: list[Summary], probes: set[str]
    ) -> set[str]:
        """The names that it may ask for, given the macros of the sources and of all trees."""
        if not own.defined.isdisjoint(self.consulted) or _is_swayed(
            self, tuple(trees), frozenset(probes)
        ):
            return expander.included(self.table) | expander.probed(self.table, probes)
        if self.pieced is None:
            raise macros.UncertainError
        return set(self.pieced)


@lru_cache(maxsize=64)
def _is_swayed(tree: Summary, trees: tuple[Summary, ...], probes: frozenset[str]) -> bool:
    """Whether macros from elsewhere can add to the names that a tree pieces together."""
    others = [other.table for other in trees if other is not tree]
    redefined = any(table.defining(word) for table in others for word in tree.consulted)
    return redefined or any(probe in tree.lines for probe in probes.difference(tree.probes))


def _is_program(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"\0\0" in stream.read(1024)
