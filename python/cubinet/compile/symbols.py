"""Decides what a module exports, and what it may leave for its host process to define."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from cubinet.compile import aten
from cubinet.core.errors import CubinetError
from cubinet.core.recipe import Recipe

_IMPORTS = {"torch": r"(aoti_)?torch_", "pybind11": r"_?Py", "tvm_ffi": r"TVMFFI"}
_ENTRY_POINT = {
    "torch": "STABLE_TORCH_LIBRARY (or, with `aten`, TORCH_LIBRARY)",
    "pybind11": "one PYBIND11_MODULE",
    "tvm_ffi": "TVM_FFI_DLL_EXPORT_TYPED_FUNC",
    "c": 'an extern "C" function',
}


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

    def imports(self, recipe: Recipe) -> list[str]:
        """What the objects need of torch, Python or tvm-ffi."""
        pattern = _IMPORTS.get(recipe.binding, "(?!)") + (f"|{aten.IMPORTS}" if recipe.aten else "")
        return sorted(filter(re.compile(pattern).match, self.undefined))

    def entry_points(self, recipe: Recipe, subject: str) -> list[str]:
        """The binding's own. A module without any would load and do nothing, so that fails."""
        binding = recipe.binding
        if binding == "c":
            names = [
                name
                for name, kind in self.defined.items()
                if kind in "Ti" and not name.startswith(("_Z", "__"))
            ]
        else:
            prefix = {"pybind11": "PyInit_", "tvm_ffi": "__tvm_ffi_"}.get(binding)
            names = [name for name in self.defined if prefix and name.startswith(prefix)]
        if binding == "pybind11":
            usable = len(names) == 1
        else:
            # Static initializers can register operators and global functions instead.
            registers = (
                "aoti_torch_library_init_",
                "TVMFFIFunctionSetGlobal",
                aten.LIBRARY_CONSTRUCTOR,
            )
            usable = bool(names or recipe.exports) or any(
                name.startswith(registers) for name in self.imports(recipe)
            )
        if not usable:
            raise CubinetError(
                f'{subject}: `binding = "{binding}"` needs {_ENTRY_POINT[binding]} in the sources'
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
