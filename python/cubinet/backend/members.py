"""Where the files of Bazel's wheels go, so that one package holds them all."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator
from pathlib import Path

from cubinet.core import manifest


def package_of(library: Path) -> str:
    """The Python package of a library wheel."""
    with zipfile.ZipFile(library) as wheel:
        names = (name.partition("/") for name in wheel.namelist())
        return next(package for package, _, rest in names if rest == manifest.INDEX)


def merged(wheels: list[Path]) -> Iterator[tuple[str, bytes]]:
    """The library wheel's files, then each provider's, inside the library's package."""
    inside = f"{package_of(wheels[0])}/{manifest.PROVIDERS}/"
    for path in wheels:
        with zipfile.ZipFile(path) as wheel:
            for name in wheel.namelist():
                if not name.partition("/")[0].endswith(".dist-info"):
                    yield name if path == wheels[0] else inside + name, wheel.read(name)
