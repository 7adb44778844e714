"""The file that holds a source and the headers that it reaches.

It is one file because Bazel pays for each file of an output, on every cache hit too. A line of JSON
is followed by the deflated contents.
"""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

# Most headers are reached by many sources. The bound keeps a worker's memory small.
LARGEST_REMEMBERED = 1 << 18


class Content(NamedTuple):
    digest: str
    deflated: bytes

    @property
    def data(self) -> bytes:
        return zlib.decompress(self.deflated)


def content(data: bytes) -> Content:
    return (_remembered if len(data) <= LARGEST_REMEMBERED else _content)(data)


def _content(data: bytes) -> Content:
    return Content(hashlib.sha256(data).hexdigest(), zlib.compress(data, level=1))


_remembered = lru_cache(maxsize=2048)(_content)


@dataclass(frozen=True)
class Layout:
    """What a sandbox holds of the declared files, by their paths in it."""

    files: dict[str, Content] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    """Those that a lookup passes through on its way up."""
    links: dict[str, str] = field(default_factory=dict)
    """The path that each link leads to. That of the root is empty."""

    def add(self, other: Layout) -> None:
        self.files.update(other.files)
        self.folders.update(other.folders)
        self.links.update(other.links)

    def add_files(self, contents: Mapping[str, Content], real: Callable[[str], str]) -> None:
        """To `#pragma once`, a header and a link to it are one file. `real` tells which are."""
        alike: dict[str, list[str]] = {}
        for path in sorted(contents):
            earlier = alike.setdefault(contents[path].digest, [])
            if same := next((other for other in earlier if real(other) == real(path)), None):
                self.links[path] = same
            else:
                self.files[path] = contents[path]
                earlier.append(path)

    def unit_fields(self) -> dict[str, Any]:
        """The fields of a recipe's unit that state it."""
        files = {path: self.files[path].digest for path in sorted(self.files)}
        return {"files": files, "folders": sorted(self.folders), "links": self.links}


class Scanned(NamedTuple):
    whole: Layout
    ambient: Layout
    """What the host compiler may read without the source: by `-include`, by `.incbin`, or in place
    of a system header."""

    def write(self, path: str) -> None:
        contents = dict(sorted(item for layout in self for item in layout.files.values()))
        sizes = {digest: len(deflated) for digest, deflated in contents.items()}
        header = json.dumps([sizes, *(layout.unit_fields() for layout in self)], sort_keys=True)
        with open(path, "wb") as file:
            file.writelines([header.encode(), b"\n", *contents.values()])

    @classmethod
    def read(cls, path: str) -> Scanned:
        with open(path, "rb") as file:
            sizes, *layouts = json.loads(file.readline())
            contents = {digest: Content(digest, file.read(size)) for digest, size in sizes.items()}
        whole, ambient = (
            Layout({p: contents[d] for p, d in at["files"].items()}, {*at["folders"]}, at["links"])
            for at in layouts
        )
        return cls(whole, ambient)
