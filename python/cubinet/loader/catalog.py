"""What is known of one library: its index, and the providers that may hold its files."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from functools import cached_property

from cubinet import settings, vendors
from cubinet.core import manifest
from cubinet.core.errors import OWNER, CubinetError, FormatError, InputError, program
from cubinet.core.manifest import File, Kernel
from cubinet.loader import sites
from cubinet.loader.provider import Provider, read_listing
from cubinet.loader.reasons import PassedOver

# A server that warms up many variants should wait for an unreachable mirror only once.
_SECONDS_BEFORE_ASKING_AGAIN = 60


class Catalog:
    def __init__(self, package: str) -> None:
        self.package = package
        self.folder = sites.library_folder(package)
        self.index = read_listing(os.path.join(self.folder, manifest.INDEX))
        self.version: str = self.index.header.get("version", "")
        self.has_sources: bool = self.index.header.get("jit", True)
        self.extras: list[str] = self.index.header.get("extras", [])
        """For a standalone library, the requirements that bring a provider, as `mylib[cu13]`."""
        self.unreadable: list[PassedOver] = []
        """The installed providers whose manifests were refused."""
        root = sites.runfiles(package)
        installed = sites.provider_folders(package, (path for path in sys.path if path != root))
        self.tiers = [
            self._providers(sites.provider_folders(package, [root] if root else [])),
            self._providers(sites.inner_providers(self.folder) + installed),
        ]
        """Two lists, in the order of the search: the providers in runfiles, and those installed."""
        self._pinned: dict[str, Provider] = {}
        self._failed: dict[str, tuple[float, PassedOver]] = {}

    @property
    def providers(self) -> list[Provider]:
        return [provider for tier in self.tiers for provider in tier]

    @property
    def mirrors(self) -> list[str]:
        return list(dict.fromkeys([*settings.mirrors(), *self.index.header.get("mirrors", [])]))

    @cached_property
    def pins(self) -> list[str]:
        """The digests of the manifests that the index pins and no installed provider has."""
        pins = self.index.header.get("manifests", [])
        installed = {provider.listing.digest for provider in self.providers} if pins else ()
        return [pin for pin in pins if pin not in installed]

    def kernel(self, name: str) -> Kernel:
        for kernel in self.index.find(Kernel, "kernel", name):
            if kernel.vendor not in vendors.NAMES:
                raise FormatError(f"{name} is for the GPUs of {kernel.vendor}; upgrade {OWNER}")
            return kernel
        valid = ", ".join(kernel.kernel for kernel in self.index.all(Kernel)) or "none"
        raise InputError(f"{self.package} has no kernel {name!r}; its kernels: {valid}")

    def kernels(self, names: list[str]) -> list[Kernel]:
        """The kernels of these names, or all if there is no name."""
        return [*map(self.kernel, names)] or [*self.index.all(Kernel)]

    def file(self, name: str) -> File:
        for file in self.index.find(File, "file", name):
            return file
        command = f"{program()} list {self.package}"
        raise InputError(f"{self.package} has no file {name!r}; `{command}` shows its files")

    def pinned(self, *, download: bool) -> Iterator[Provider | PassedOver]:
        """The providers whose manifests the index pins. Without `download`, only stored ones."""
        for digest in self.pins:
            if known := self._pinned.get(digest) or self._read_pinned(digest, download):
                yield known

    def _read_pinned(self, digest: str, download: bool) -> Provider | PassedOver | None:
        from cubinet.loader import fetch

        until, failure = self._failed.get(digest, (0.0, None))
        if download and time.monotonic() < until:
            return failure
        try:
            manifest.check_digest(digest)
            if download:
                path: str | None = fetch.fetch(manifest.MANIFEST, digest, self.mirrors)
            else:
                path = fetch.stored(digest)
            if not path:
                return None
            return self._pinned.setdefault(digest, Provider(read_listing(path), None))
        except CubinetError as error:
            failure = PassedOver(f"manifest {digest[:12]} (mirrored)", str(error))
            if download:
                self._failed[digest] = (time.monotonic() + _SECONDS_BEFORE_ASKING_AGAIN, failure)
            return failure

    def _providers(self, folders: list[str]) -> list[Provider]:
        providers = []
        for folder in folders:
            try:
                providers.append(Provider.read(folder))
            except FormatError as error:
                self.unreadable.append(PassedOver(os.path.basename(folder), str(error)))
        return providers
