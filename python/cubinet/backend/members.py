"""Where the files of Bazel's wheels go, so that one package holds them all."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator
from pathlib import Path

from cubinet.core import manifest
from cubinet.pack import archive


def index_of(library: Path) -> manifest.Listing:
    """That of a library wheel."""
    return _listing(library, manifest.INDEX)


def artifacts(providers: list[Path]) -> list[manifest.Artifact]:
    manifests = (_listing(path, manifest.MANIFEST) for path in providers)
    return [artifact for listing in manifests for artifact in listing.all(manifest.Artifact)]


def _listing(path: Path, below_package: str) -> manifest.Listing:
    with zipfile.ZipFile(path) as wheel:
        return archive.listing(wheel, below_package)


def merged(wheels: list[Path]) -> Iterator[tuple[str, bytes]]:
    """The library wheel's files, then each provider's, inside the library's package."""
    inside = f"{index_of(wheels[0]).header['package']}/{manifest.PROVIDERS}/"
    for path in wheels:
        with zipfile.ZipFile(path) as wheel:
            for name in wheel.namelist():
                if not name.partition("/")[0].endswith(".dist-info"):
                    yield name if path == wheels[0] else inside + name, wheel.read(name)
