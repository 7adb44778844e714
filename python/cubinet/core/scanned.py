"""The folder that holds a source and the headers that it reaches, each named after its path.

It is flat because some gRPC caches, such as buildbox-casd, never return an output with subfolders.
An empty file whose path ends in a slash stands for a folder. One whose path starts with a slash
stands for a link, and holds the path that the link leads to.
"""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from cubinet.core import keys

# A longer name goes on in a subfolder.
_LONGEST_NAME = 240
_CONTINUES = "%/"


@dataclass(frozen=True)
class Layout:
    """What a mirror holds of the declared files, by mirror path."""

    files: dict[str, str] = field(default_factory=dict)
    """The file to copy to each path."""
    folders: set[str] = field(default_factory=set)
    """Those that a lookup passes through on its way up."""
    links: dict[str, str] = field(default_factory=dict)
    """The path that each link leads to. That of the root is empty."""

    def add(self, other: Layout) -> None:
        self.files.update(other.files)
        self.folders.update(other.folders)
        self.links.update(other.links)

    def write(self, tree: str) -> None:
        os.makedirs(tree, exist_ok=True)
        for path, file in self.files.items():
            shutil.copyfile(file, _new(tree, path))
        for path in self.folders:
            _new(tree, f"{path}/").touch()
        for path, target in self.links.items():
            _new(tree, f"/{path}").write_bytes(os.fsencode(target))

    @classmethod
    def read(cls, tree: str) -> Layout:
        """Its files are those of the tree, in the order of their paths."""
        layout = cls()
        found = (os.path.join(folder, name) for folder, _, names in os.walk(tree) for name in names)
        for path, file in sorted((path_of(os.path.relpath(file, tree)), file) for file in found):
            if path.startswith("/"):
                layout.links[path[1:]] = os.fsdecode(Path(file).read_bytes())
            elif path.endswith("/"):
                layout.folders.add(path[:-1])
            else:
                layout.files[path] = file
        return layout

    def unit_fields(self) -> dict[str, Any]:
        """The fields of a recipe's unit that state it."""
        files = {path: keys.digest_file(file) for path, file in self.files.items()}
        return {"files": files, "folders": sorted(self.folders), "links": self.links}


def place(tree: str, path: str) -> str:
    """Where the file with this mirror path lies."""
    name = quote(path, safe="+")
    pieces = [name[at : at + _LONGEST_NAME] for at in range(0, len(name), _LONGEST_NAME)]
    return os.path.join(tree, _CONTINUES.join(pieces))


def path_of(name: str) -> str:
    """The mirror path of the file with this name below the folder."""
    return unquote(name.replace(_CONTINUES, ""))


def by_mirror_path(paths: list[str]) -> dict[str, str]:
    """Bazel's paths of some files. In the mirror, a generated one has no configuration's folder."""
    return {p.split("/", 3)[3] if p.startswith("bazel-out/") else p: p for p in paths}


def _new(tree: str, path: str) -> Path:
    file = Path(place(tree, path))
    file.parent.mkdir(parents=True, exist_ok=True)
    return file
