"""Gives a compile's folders the names that they have in the sandbox.

No name holds the path of a checkout, a virtual environment or a temporary folder. That is why a
build at other paths gets the same keys.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

_SITE = re.compile(r".*/(?:site|dist)-packages/(.+)")
_PROJECT_FILES = (".git", "pyproject.toml", "setup.py")


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def is_below(path: str, folders: Iterable[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def outermost(folders: Iterable[str]) -> list[str]:
    """Each folder is replaced by the outermost one that holds it. The order stays."""
    folders = list(dict.fromkeys(folders))
    outer = (min((f for f in folders if is_within(own, f)), key=len) for own in folders)
    return list(dict.fromkeys(outer))


def project_of(source: str) -> str:
    """The checkout or installed package that holds a source, or else the source's folder."""
    for folder in Path(source).parents:
        if folder == Path.home():
            break
        is_package = _SITE.fullmatch(str(folder)) and not _SITE.fullmatch(str(folder.parent))
        if is_package or any((folder / name).exists() for name in _PROJECT_FILES):
            return str(folder)
    return os.path.dirname(source)


def installed_trees(folders: Iterable[str], source: str) -> dict[str, str]:
    """The name of each folder of headers that an installed package has, such as torch's.

    A sandbox links to such a folder, since copying thousands of headers would slow every action.
    """
    trees: dict[str, str] = {}
    named = ((folder, _SITE.fullmatch(folder)) for folder in folders)
    below = {folder: match[1] for folder, match in named if match}
    below = {folder: name for folder, name in below.items() if "include" in name.split("/")}
    for folder in outermost(filter(os.path.isdir, below)):
        name = f"_cubinet/site-packages/{below[folder]}"
        # pip's isolation has two folders of packages, and both may have one of this name.
        clashes = any(is_within(name, other) or is_within(other, name) for other in trees.values())
        if not (clashes or is_within(source, folder)):
            trees[folder] = name
    return trees


class Places:
    def __init__(self, fixed: dict[str, str], folders: Sequence[str]) -> None:
        """`fixed` has the name of each folder that is not copied, and the first of the other
        `folders` becomes the root of the sandbox."""
        loose = [f for f in folders if not is_below(f, fixed)]
        roots = enumerate(outermost(loose))
        self.roots = {root: f"_cubinet/roots/{at}" if at else "." for at, root in roots}
        named = (*fixed.items(), *self.roots.items())
        self._starts = [(folder.rstrip("/") + "/", name) for folder, name in named]

    def name(self, path: str) -> str:
        """`path` is real up to its last part."""
        inner = f"{path}/"
        for start, name in self._starts:
            if inner.startswith(start):
                return os.path.normpath(f"{name}/{inner[len(start) :]}")
        raise KeyError(path)

    def of_output(self, output: str, folder: str) -> str:
        """A name for an object, by its path below the build's folder.

        setuptools and CMake repeat a source's whole path in there.
        """
        name = "/" + os.path.relpath(os.path.join(folder, output), folder)
        for number, root in enumerate(self.roots):
            name = name.replace(f"{root}/", f"/{number}/")
        return name[1:]
