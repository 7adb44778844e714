"""`cubinet verify`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

from cubinet.cli import options
from cubinet.loader.catalog import Catalog
from cubinet.loader.inventory import check_sources, holdings
from cubinet.loader.provider import damage


def arguments(parser: argparse.ArgumentParser) -> None:
    options.add_packages(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    libraries = [_library(Catalog(package)) for package in options.packages(args, required=True)]
    ok = not any(library["problems"] for library in libraries)
    options.show(args, {"ok": ok, "libraries": libraries}, _lines)
    return 0 if ok else 1


def _library(catalog: Catalog) -> dict[str, Any]:
    held, refused = holdings(catalog)
    sources = list(check_sources(catalog))
    findings: list[tuple[str, str | None]] = [*refused, *sources]
    artifacts = 0
    for holding in held:
        for artifact in holding.current + holding.stale:
            path = holding.provider.path(artifact)
            findings.append((path, damage(path, artifact.sha256)))
            artifacts += 1
        if holding.stale:
            stale = f"{len(holding.stale)} artifacts were built from other sources and never load"
            findings.append((str(holding.provider), stale))
    return {
        "package": catalog.package,
        "version": catalog.version,
        "artifacts": artifacts,
        "sources": len(sources),
        "problems": [{"subject": what, "problem": why} for what, why in findings if why],
    }


def _lines(report: dict[str, Any]) -> Iterator[str]:
    for library in report["libraries"]:
        for finding in library["problems"]:
            yield f"{finding['subject']}: {finding['problem']}"
        verdict = "FAILED; reinstall the wheels named above" if library["problems"] else "ok"
        yield (
            f"{library['package']} {library['version']}: checked {library['artifacts']} artifacts "
            f"and {library['sources']} source entries: {verdict}"
        )
