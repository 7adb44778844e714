"""Fills the store with all that a library can ask for and no installed wheel holds."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from cubinet import vendors
from cubinet.core import keys
from cubinet.core.errors import CubinetError, FormatError, InputError
from cubinet.core.manifest import Artifact, File, Kernel
from cubinet.core.versions import release
from cubinet.loader import fetch, files, params
from cubinet.loader.catalog import Catalog
from cubinet.loader.host import parse_devices
from cubinet.loader.inventory import Holding, holdings
from cubinet.loader.provider import damage
from cubinet.loader.reasons import PassedOver

_PARALLEL = 8


@dataclass(frozen=True)
class Prefetched:
    ready: list[str] = field(default_factory=list)
    """The digests that are now intact in a wheel or the store."""
    failed: list[PassedOver] = field(default_factory=list)
    unbuilt: dict[str, int] = field(default_factory=dict)
    """How many variants of each kernel no provider holds, under the name of the first of them."""


def prefetch(catalog: Catalog, devices: list[str]) -> Prefetched:
    """Fetches a library's files. With `devices`, it skips those that run on none of these GPUs."""
    result = Prefetched()
    vendor, devices = parse_devices(devices)
    wanted: dict[str, Artifact | File] = {file.sha256: file for file in catalog.index.all(File)}
    in_wheels = set()
    built: dict[str, dict[str, keys.Params]] = {}
    for holding in holdings(catalog)[0] + _mirrored(catalog, result.failed):
        provider = holding.provider
        for artifact in holding.current:
            if artifact.key and _runs(artifact, vendor, devices):
                built.setdefault(artifact.kernel, {})[artifact.key] = artifact.params
                wanted[artifact.sha256] = artifact
                if provider.folder and not damage(provider.path(artifact), artifact.sha256):
                    in_wheels.add(artifact.sha256)

    def get(item: Artifact | File) -> None:
        try:
            if isinstance(item, File):
                files.locate(item.file, item.sha256, [catalog])
            elif item.sha256 not in in_wheels:
                fetch.fetch(item.path, item.sha256, catalog.mirrors, item.size)
            result.ready.append(item.sha256)
        except InputError:
            raise
        except CubinetError as error:
            name = item.file if isinstance(item, File) else item.path
            result.failed.append(PassedOver(name, str(error)))

    with ThreadPoolExecutor(_PARALLEL) as pool:
        list(pool.map(get, wanted.values()))
    for kernel in catalog.index.all(Kernel):
        held = built.get(kernel.kernel, {})
        if missing := params.count(kernel) - len(params.among(kernel, held.values())):
            for variant in params.variants(kernel):
                if keys.variant_key(kernel.recipe, variant) not in held:
                    result.unbuilt[params.label(kernel.kernel, variant)] = missing
                    break
    return result


def _mirrored(catalog: Catalog, failed: list[PassedOver]) -> list[Holding]:
    found = []
    for provider in catalog.pinned(download=True):
        if isinstance(provider, PassedOver):
            failed.append(provider)
            continue
        try:
            found.append(Holding.of(catalog, provider))
        except FormatError as error:
            failed.append(PassedOver(str(provider), str(error)))
    return found


def _runs(artifact: Artifact, vendor: str, devices: list[str]) -> bool:
    # Those GPUs' driver is unknown, so assume the newest one of the toolkit's major version.
    image, latest = vendors.runtime(vendor).image, (release(artifact.cuda)[0], 99)
    return not devices or any(image(artifact.gencodes, artifact.cuda, d, latest) for d in devices)
