"""The folder that holds a source and the headers that it reaches, each named after its path.

It is flat because some gRPC caches, such as buildbox-casd, never return an output with subfolders.
"""

from __future__ import annotations

import os
import shutil
from urllib.parse import quote, unquote

from cubinet.core import keys

# A longer name goes on in a subfolder.
_LONGEST_NAME = 240
_CONTINUES = "%/"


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


def add(tree: str, path: str, file: str | os.PathLike[str]) -> None:
    os.makedirs(os.path.dirname(place(tree, path)), exist_ok=True)
    shutil.copyfile(file, place(tree, path))


def files(tree: str) -> dict[str, str]:
    """Each mirror path with its file, in order."""
    found = (os.path.join(folder, name) for folder, _, names in os.walk(tree) for name in names)
    return dict(sorted((path_of(os.path.relpath(file, tree)), file) for file in found))


def digests(tree: str) -> dict[str, str]:
    return {path: keys.digest_file(file) for path, file in files(tree).items()}
