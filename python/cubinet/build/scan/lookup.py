"""Looks paths up among a target's declared files, as the system would in the checkout.

`a/../b.h` exists only if the folder `a` does, and lies elsewhere if `a` is a link. So each lookup
also notes the folders and links that the sandbox needs in order to give the same answer.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cache, cached_property

from cubinet.build.scanned import Layout
from cubinet.core.errors import InputError


class Declared:
    def __init__(self, inputs: Mapping[str, str], mounts: Iterable[str]) -> None:
        """`inputs` has the file behind each sandbox path. `mounts` are there in any case."""
        self._mounts = set(mounts)
        self._above_mounts = {folder for mount in self._mounts for folder in _above(mount)}
        inside = tuple(f"{mount}/" for mount in self._mounts)
        self.paths = [path for path in inputs if not path.startswith(inside)]
        written = [path for path in self.paths if inputs[path] == path]
        # One file of each folder is enough to find its repository.
        samples = {_repository(p): p for p in {p.rpartition("/")[0]: p for p in written}.values()}
        self._roots = {name: _real_root(name, path) for name, path in samples.items()}
        self._link = cache(self._link_target)
        self.real_file = cache(lambda path: os.path.realpath(self.files[path]))
        self.matching = cache(self._matching)
        place = cache(self._without_links)
        self.files: dict[str, str] = {}
        """The file behind each path that leads through no link to a folder."""
        self.file_names: set[str] = set()
        folders = set()
        for path in self.paths:
            folder, _, name = path.rpartition("/")
            folders.add(folder := place(folder))
            self.files[f"{folder}/{name}" if folder else name] = inputs[path]
            self.file_names.add(name)
        self._folders = {f for at in folders for f in (at, *_above(at))} | self._above_mounts

    @cached_property
    def names(self) -> dict[str, set[str]]:
        """The names of all files and folders, by their spelling without blanks."""
        names: dict[str, set[str]] = {}
        for name in set("/".join([*self.paths, *self.files]).split("/")):
            names.setdefault(name.replace(" ", ""), set()).add(name)
        return names

    @cached_property
    def _joined_names(self) -> str:
        return f"/{'/'.join(self.names)}/"

    def _matching(self, pattern: str) -> set[str]:
        """The names whose spelling without blanks matches a regular expression."""
        found = re.findall(f"/({pattern})(?=/)", self._joined_names)
        return {name for spelling in found for name in self.names[spelling]}

    def find(self, path: str, layout: Layout) -> str | None:
        """The key of `files` that a path leads to. Adds what the way there needs to `layout`."""
        if path.startswith("/"):
            return None
        *parts, name = path.split("/")
        at, way, leaves = "", Layout(), ""
        for part in parts:
            if part == "..":
                if not at:
                    return None
                way.folders.add(at)
                leaves = at if os.path.islink(self._real(at)) else leaves
                at = posixpath.dirname(at)
            elif part not in ("", "."):
                at = posixpath.join(at, part)
                if (target := self._link(at)) is not None:
                    way.links[at], at = target, target
                if at in self._mounts:
                    layout.add(way)
                    return None
                if at not in self._folders and not os.path.isdir(self._real(at)):
                    return None
        found = posixpath.join(at, name)
        if leaves:
            self._check_detour(path, leaves, self.files.get(found))
        if found not in self.files:
            return None
        layout.add(way)
        return found

    def _check_detour(self, path: str, link: str, found: str | None) -> None:
        """The sandbox has a plain folder in place of a link that leaves its repository."""
        real = os.path.realpath(self._real(path))
        if found:
            differs = os.path.realpath(found) != real
        else:
            differs = os.path.isfile(real) and real in map(os.path.realpath, self.files.values())
        if differs:
            raise InputError(
                f"the path {path} goes up from {link}, which is a link out of its repository. "
                "Include the file without `..`, or link to a folder further up"
            )

    def _without_links(self, folder: str) -> str:
        at = ""
        for part in folder.split("/") if folder else ():
            at = posixpath.join(at, part)
            at = at if (target := self._link(at)) is None else target
        return at

    def _link_target(self, path: str) -> str | None:
        """Where a link leads, if to a folder of its own repository."""
        if path in self._above_mounts or path in self._mounts:
            return None
        real, repository = self._real(path), _repository(f"{path}/")
        if not os.path.islink(real) or not os.path.isdir(real):
            return None
        target, root = f"{os.path.realpath(real)}/", f"{self._roots[repository]}/"
        inside = f"{repository}/{target.removeprefix(root)}".strip("/")
        return inside if target.startswith(root) else None

    def _real(self, path: str) -> str:
        """A sandbox path's place in its repository. Empty if only generated files are declared."""
        repository = _repository(f"{path}/")
        root = self._roots.get(repository)
        return f"{root}/{path.removeprefix(repository).lstrip('/')}" if root else ""


def _above(path: str) -> list[str]:
    return [path[:at] for at, character in enumerate(path) if character == "/"]


def _repository(path: str) -> str:
    return "/".join(path.split("/")[:2]) if path.startswith("external/") else ""


def _real_root(repository: str, file: str) -> str:
    """Follows a sandbox's link to an input, and the execution root's link to its top folder."""
    root = ""
    for path in (file, file.partition("/")[0]):
        place = os.path.join(root, path)
        target = os.readlink(place) if os.path.islink(place) else ""
        if target.startswith("/") and target.endswith(f"/{path}"):
            root = target.removesuffix(path)
    return os.path.realpath(os.path.join(root, repository))
