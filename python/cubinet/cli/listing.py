"""`cubinet list`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

from cubinet import vendors
from cubinet.cli import options
from cubinet.core.keys import Value
from cubinet.core.manifest import Artifact, File, Kernel
from cubinet.loader import params
from cubinet.loader.catalog import Catalog
from cubinet.loader.inventory import Holding, holdings


def arguments(parser: argparse.ArgumentParser) -> None:
    options.add_packages(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    libraries = [_library(Catalog(package)) for package in options.packages(args)]
    options.show(args, {"libraries": libraries}, _lines)
    return 0


def describe_provider(holding: Holding) -> dict[str, Any]:
    header = holding.provider.listing.header
    return {
        "name": header.get("provider"),
        "version": header.get("version"),
        "folder": holding.provider.folder,
        "artifacts": len(holding.current),
        "stale": len(holding.stale),
        "gencodes": _gencodes(holding.current),
        "left_out": header.get("left_out", {}),
    }


def prebuilt(kernel: Kernel, held: list[Holding]) -> list[dict[str, Value]]:
    """The variants of a kernel that some provider holds."""
    artifacts = (a for holding in held for a in holding.current if a.kernel == kernel.kernel)
    return params.among(kernel, {artifact.key: artifact.params for artifact in artifacts}.values())


def provider_lines(library: dict[str, Any]) -> Iterator[str]:
    for provider in library["providers"]:
        stale = f", {provider['stale']} of other sources" if provider["stale"] else ""
        yield (
            f"  provider {provider['name']} {provider['version']}: "
            f"{provider['artifacts']} artifacts{stale} [{' '.join(provider['gencodes'])}]"
        )
        for kernel, reason in provider["left_out"].items():
            yield f"    left out {kernel}: {reason}"
    for refused in library["refused"]:
        yield f"  provider {refused['candidate']}: {refused['reason']}"


def _gencodes(artifacts: list[Artifact]) -> list[str]:
    return vendors.in_order({name for artifact in artifacts for name in artifact.gencodes})


def _library(catalog: Catalog) -> dict[str, Any]:
    held, refused = holdings(catalog)
    kernels = []
    for kernel in catalog.index.all(Kernel):
        artifacts = [a for holding in held for a in holding.current if a.kernel == kernel.kernel]
        kernels.append(
            {
                "name": kernel.kernel,
                "binding": kernel.binding or "cubins",
                "params": kernel.params,
                "supports": vendors.pipeline(kernel.vendor).listed(kernel.supports),
                "variants": params.count(kernel),
                "prebuilt": len(prebuilt(kernel, held)),
                "gencodes": _gencodes(artifacts),
            }
        )
    return {
        "package": catalog.package,
        "version": catalog.version,
        "folder": catalog.folder,
        "kernels": kernels,
        "files": [{"name": file.file, "sha256": file.sha256} for file in catalog.index.all(File)],
        "providers": [describe_provider(holding) for holding in held],
        "refused": [entry._asdict() for entry in refused],
    }


def _lines(report: dict[str, Any]) -> Iterator[str]:
    if not report["libraries"]:
        yield "No kernel library is installed."
    for library in report["libraries"]:
        yield f"{library['package']} {library['version']} ({library['folder']})"
        for kernel in library["kernels"]:
            yield (
                f"  kernel {kernel['name']} ({kernel['binding']}): {kernel['prebuilt']} of "
                f"{kernel['variants']} variants prebuilt [{' '.join(kernel['gencodes'])}]"
            )
            for name, values in kernel["params"].items():
                yield f"    {name}: {params.some(values)}"
        for file in library["files"]:
            yield f"  file {file['name']} {file['sha256']}"
        yield from provider_lines(library)
