"""Finds the files of a project that a build reads."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cubinet.backend.target import Target
from cubinet.bazel import bazelrc, workspaces
from cubinet.bazel.module_file import ModuleFile

_BUILD_FILES = (".bazel", ".bazelignore", ".bazelrc", ".bazelversion", ".bzl", "/BUILD")
_STRING = re.compile(r"""(?="([^"\n]*)"|'([^'\n]*)')""")
_VARIABLE = re.compile(r"\*\*/|\*+|%(?:\(\w+\))?[sdr]|\{\w*\}")


def visible(root: str) -> list[str]:
    """The files that a glob can match, outside hidden folders and virtual environments."""
    return sorted(entry.path for entry in workspaces.walk(root) if not entry.is_dir())


def beside(sources: list[str], files: list[str]) -> list[str]:
    """The files near sources that `visible` misses: behind a link, hidden, or outside the root."""
    listed = set(files)
    folders = {os.path.dirname(s) for s in sources if s not in listed and os.path.isfile(s)}
    tops = (f for f in folders if not any(str(parent) in folders for parent in Path(f).parents))
    return sorted({file for top in tops for file in visible(top)} - listed)


def glob_patterns(defining: list[str]) -> list[str]:
    """Regular expressions that together cover every file that the build files' globs can match.

    A macro may put a glob together, so each string with a star counts as a piece of one.
    """
    texts = (
        Path(file).read_text("utf-8", "replace")
        for file in defining
        if file.endswith((".bazel", ".bzl", "/BUILD")) and os.path.isfile(file)
    )
    strings = {one or other for text in texts for one, other in _STRING.findall(text)}
    # A library's Python files come and go all the time, and are not what its kernels are made of.
    pieces = (s for s in strings if "*" in s and not s.endswith((".py", ".pyi")))
    return sorted({".*".join(map(re.escape, filter(None, _VARIABLE.split(s)))) for s in pieces})


def build_files(root: str, files: list[str]) -> list[str]:
    """Those of `files` that define the build, and what MODULE.bazel names."""
    named = map(str, ModuleFile(Path(root)).files())
    return sorted({*named, *(file for file in files if file.endswith(_BUILD_FILES))})


def of_kernels(target: Target) -> list[str]:
    """The source files and folders that the kernels are made from, wherever they lie."""
    label = f'"{target.label}"'
    query = f"deps(labels(kernels, {label}) + labels(artifacts, {label}))"
    return sorted(map(str, target.sources(query)))


def of_sdist(target: Target) -> list[Path]:
    """The files that a build elsewhere needs, with those of other targets in the same packages."""
    query = f'let all = deps("{target.label}") in $all + siblings(filter("^@*//", $all))'
    defining = build_files(target.root, visible(target.root))
    # The other bazelrc files are a user's own, and may hold credentials.
    files = {file for file in defining if not file.endswith(".bazelrc")}
    files.update(map(str, bazelrc.required_files(Path(target.root))))
    files.update(expand(map(str, target.sources(query))))
    return sorted(p for p in map(Path, files) if p.is_relative_to(target.root) and p.is_file())


def expand(paths: Iterable[str]) -> Iterator[str]:
    """Each file, and the files below each folder."""
    for path in paths:
        if os.path.isdir(path):
            for folder, _, names in os.walk(path, followlinks=True):
                yield from (f"{folder}/{name}" for name in names)
        else:
            yield path
