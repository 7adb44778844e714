"""Gets any file by its checksum."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cubinet import settings
from cubinet.core import manifest
from cubinet.core.errors import CubinetError, DownloadError, FormatError, InputError, program
from cubinet.core.manifest import Artifact, File
from cubinet.loader import fetch, sites
from cubinet.loader.catalog import Catalog
from cubinet.loader.provider import Provider, damage
from cubinet.loader.reasons import PassedOver, explain


def get_artifact(name: str, sha256: str) -> Path:
    """The file with this SHA-256, verified: from a wheel, else the store, else a mirror.

    The checksum alone identifies it. `name` is for messages, and names a downloaded file.
    """
    sha256 = sha256.strip().lower().removeprefix("sha256:")
    try:
        manifest.check_digest(sha256)
        manifest.check_path(name)
    except FormatError as error:
        raise InputError(str(error)) from None
    catalogs = []
    for package in sites.libraries():
        # Another library's broken install is no reason to fail.
        with suppress(CubinetError):
            catalogs.append(Catalog(package))
    return locate(name, sha256, catalogs)


def locate(name: str, sha256: str, catalogs: list[Catalog]) -> Path:
    """Does the work of `get_artifact`, with the wheels and addresses of only these libraries."""
    passed_over = []
    mirrors, urls = settings.mirrors(), []
    for catalog in catalogs:
        copies = list(_copies(catalog, sha256))
        for path in copies:
            if not (problem := damage(path, sha256)):
                return Path(path)
            passed_over.append(PassedOver(path, problem))
        passed_over += catalog.unreadable
        files = list(catalog.index.find(File, "sha256", sha256))
        if copies or files or any(_holds(p, sha256) for p in catalog.pinned(download=False)):
            mirrors += catalog.mirrors
            urls += [file.url for file in files if file.url]
    try:
        return Path(fetch.fetch(name, sha256, mirrors, urls=urls))
    except DownloadError as error:
        problem = f"{name} ({sha256}) is in no installed wheel and not in the store."
        remedy = f"Install its library's cubin wheel, or run `{program()} prefetch` with a network."
        passed_over.append(PassedOver("download", str(error)))
        raise DownloadError(explain(problem, passed_over, remedy)) from None


def _holds(provider: Provider | PassedOver, sha256: str) -> list[Artifact]:
    with suppress(FormatError):
        if isinstance(provider, Provider):
            return list(provider.listing.find(Artifact, "sha256", sha256))
    return []


def _copies(catalog: Catalog, sha256: str) -> Iterator[str]:
    for provider in catalog.providers:
        yield from map(provider.path, _holds(provider, sha256))
    if os.path.exists(source := os.path.join(catalog.folder, manifest.SOURCES, sha256)):
        yield source
