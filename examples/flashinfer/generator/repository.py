"""The files of the generated repository, and the paths that they have in it."""

from __future__ import annotations

import functools
import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

# Folders that enter each compile whole. csrc is 450 MB, so its headers enter only where reached.
TREES = ["python", *(f"package/data/{name}" for name in ("cccl", "cutlass", "include", "spdlog"))]
_HEADERS = (".cuh", ".h", ".hpp", ".inc", ".inl")
_SOURCES = (".cc", ".cpp", ".cu")
_NAMED_SOURCE = re.compile(rb'\.cu"')


class Unsupported(Exception):
    """Why a module gets no target."""


class Repository:
    def __init__(self, root: Path, package: Path, python_headers: Path) -> None:
        self.root = root
        self._links = {"package": package, "python": python_headers}
        for name, target in self._links.items():
            (root / name).symlink_to(target)

    def path(self, absolute: str) -> str:
        """Of a file or folder of FlashInfer or Python."""
        for name, target in self._links.items():
            if f"{absolute}/".startswith(f"{target}/"):
                return name + absolute.removeprefix(str(target))
        raise Unsupported(f"it reads {absolute}, which is not part of FlashInfer")

    def keep(self, generated: Path, entries: Iterable[str]) -> tuple[str, list[str]]:
        """Copies what FlashInfer generated for a module, and gives its folder and its files.

        The folder is named after its content, since architectures can differ in that.
        """
        files = {
            str(path.relative_to(generated)): path.read_bytes()
            for entry in entries
            for path in [generated / entry, *(generated / entry).rglob("*")]
            if path.is_file()
        }
        digest = hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()
        folder = f"generated/{digest[:16]}"
        if not (self.root / folder).exists():
            for name, content in files.items():
                (self.root / folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self.root / folder / name).write_bytes(content)
        return folder, [f"{folder}/{name}" for name in sorted(files)]

    def headers(self, paths: Iterable[str], flags: Iterable[str]) -> list[str]:
        """Those of a module's own files that are headers, and the `.cu` files that it includes."""
        paths = list(paths)
        names = set(_included_sources(" ".join(flags).encode()))
        names.update(name for path in paths for name in self._includes(path))
        own = [p for p in paths if not p.endswith(_SOURCES) or os.path.basename(p) in names]
        return sorted({*own, *self._sources_named(names)})

    def shared_headers(self) -> list[str]:
        """FlashInfer's headers outside `TREES`, and the `.cu` files that those include."""
        headers = [path for path in self._files if path.endswith(_HEADERS)]
        return self.headers(headers, [])

    def has_cubin_loader(self, source: str) -> bool:
        return _reads(self.root / source)[1]

    def _includes(self, path: str) -> list[str]:
        return _reads(self.root / path)[0]

    def _sources_named(self, names: set[str]) -> set[str]:
        found: set[str] = set()
        while new := {path for name in names for path in self._by_name.get(name, [])} - found:
            found |= new
            names = {name for path in new for name in self._includes(path)}
        return found

    @functools.cached_property
    def _files(self) -> list[str]:
        paths = []
        for folder, folders, names in os.walk(self.root / "package"):
            at = os.path.relpath(folder, self.root)
            folders[:] = [name for name in folders if f"{at}/{name}" not in TREES]
            paths += [f"{at}/{name}" for name in names]
        return paths

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in self._files:
            paths.setdefault(os.path.basename(path), []).append(path)
        return paths


@functools.cache
def _reads(path: Path) -> tuple[list[str], bool]:
    text = path.read_bytes()
    return _included_sources(text), b"#include <flashinfer/cubin_loader.h>" in text


def _included_sources(text: bytes) -> list[str]:
    """The base name in every string that ends in `.cu`, since macros name some includes."""
    ends = (match.end() - 1 for match in _NAMED_SOURCE.finditer(text))
    strings = (text[text.rfind(b'"', 0, end) + 1 : end] for end in ends)
    return [os.path.basename(os.fsdecode(string)) for string in strings]
