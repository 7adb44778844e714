"""Decides what a module exports, and what it may leave for its host process to define."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from cubinet.bindings import Binding
from cubinet.core.errors import CubinetError
from cubinet.core.recipe import Recipe


@dataclass(frozen=True)
class Symbols:
    defined: dict[str, str]
    """Each global symbol's type, as nm's letter."""
    undefined: set[str]
    local: dict[str, str]

    @classmethod
    def parse(cls, listing: str) -> Symbols:
        """Reads `nm --portability`."""
        rows = re.findall(r"^(\S+) (\w)(?: |$)", listing, re.MULTILINE)
        defined = {name: kind for name, kind in rows if re.match("[A-TV-Ziu]", kind)}
        local = {name: kind for name, kind in rows if re.match("[^A-Ziuwv]", kind)}
        return cls(defined, {name for name, kind in rows if kind == "U"} - defined.keys(), local)

    def __or__(self, other: Symbols) -> Symbols:
        defined = other.defined | self.defined
        undefined = (self.undefined | other.undefined) - defined.keys()
        return Symbols(defined, undefined, other.local | self.local)

    @property
    def merged(self) -> list[str]:
        """Those of which the linker keeps one copy, and the names of their section groups."""
        return [name for name, kind in (self.defined | self.local).items() if kind in "WVun"]

    def imports(self, binding: Binding) -> list[str]:
        """What the objects need of the binding's library in the process."""
        return sorted(filter(re.compile(binding.imports).match, self.undefined))

    def entry_points(self, binding: Binding, recipe: Recipe, subject: str) -> list[str]:
        """The binding's own. A module without any would load and do nothing, so that fails."""
        names = [name for name, kind in self.defined.items() if binding.is_entry_point(name, kind)]
        registers = any(name.startswith(binding.registers) for name in self.imports(binding))
        if not (names or recipe.exports or registers):
            raise CubinetError(
                f'{subject}: `binding = "{recipe.binding}"` needs {binding.entry_point} in the '
                "sources"
            )
        return sorted(names)

    def check_visible(self, recipe: Recipe, subject: str) -> None:
        """For a linked module, which has lost what the sources define with hidden visibility."""
        self.matching(recipe.exports, subject)
        if not self.defined:
            raise CubinetError(
                f"{subject}: the module would export nothing, since its entry points have hidden "
                "visibility. Remove -fvisibility=hidden, or give each one "
                '__attribute__((visibility("default")))'
            )

    def matching(self, patterns: list[str], subject: str) -> list[str]:
        """The symbols that `exports` names."""
        names = []
        for pattern in patterns:
            if not (found := [name for name in self.defined if fnmatchcase(name, pattern)]):
                raise CubinetError(
                    f"{subject}: `exports` names {pattern}, which no source defines with default "
                    'visibility. Declare it extern "C", or give its mangled name'
                )
            names += found
        return names
