"""Reads a BUILD file, so that the peers compile exactly what it gives cubinet."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cubinet.core.keys import Params, Value


@dataclass(frozen=True)
class Target:
    """Has the attributes that the corpora use. Any other is an error, and so never ignored."""

    folder: Path
    name: str
    srcs: list[str] = field(default_factory=list)
    src: str = ""
    """Of `cuda_cubins`."""
    binding: str = ""
    archs: str = ""
    deps: list[str] = field(default_factory=list)
    copts: list[str] = field(default_factory=list)
    linkopts: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    system_includes: list[str] = field(default_factory=list)
    params: dict[str, list[Value]] = field(default_factory=dict)
    prebuild: dict[str, list[Value]] = field(default_factory=dict)
    # These have no counterpart in a plain build.
    hdrs: list[str] = field(default_factory=list)
    trees: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    host_only: list[str] = field(default_factory=list)
    visibility: list[str] = field(default_factory=list)

    @property
    def variants(self) -> list[Params]:
        matrix = self.params | self.prebuild
        return [dict(zip(matrix, row, strict=True)) for row in itertools.product(*matrix.values())]


def read(text: str, folder: Path, prefix: str = ":") -> dict[str, Target]:
    """The compile rules by label. A BUILD file is Python too."""
    found = {}

    def rule(name: str, **attributes: Any) -> None:
        found[prefix + name] = Target(folder, name, **attributes)

    def glob(patterns: list[str], **_: Any) -> list[str]:
        return sorted(str(path.relative_to(folder)) for p in patterns for path in folder.glob(p))

    ignored = dict.fromkeys(["alias", "kernel_wheels", "load"], lambda *_, **__: None)
    rules = dict.fromkeys(["cuda_cubins", "cuda_library", "cuda_module"], rule)
    exec(text, {**ignored, **rules, "glob": glob})
    return found


def with_dependencies(target: Target, every: dict[str, Target]) -> Target:
    """Its whole search path, as absolute folders."""
    below = [with_dependencies(every[label], every) for label in target.deps]

    def folders(kind: str) -> list[str]:
        own = [str(target.folder / name) for name in getattr(target, kind)]
        return [*dict.fromkeys(own + [name for dep in below for name in getattr(dep, kind)])]

    return replace(target, includes=folders("includes"), system_includes=folders("system_includes"))


def rule_text(kind: str, **attributes: object) -> str:
    return f"{kind}({', '.join(f'{name} = {value!r}' for name, value in attributes.items())})\n"
