"""`cubinet prefetch`."""

from __future__ import annotations

import argparse
import sys

from cubinet.cli import options
from cubinet.loader.catalog import Catalog
from cubinet.loader.prefetch import prefetch


def arguments(parser: argparse.ArgumentParser) -> None:
    options.add_packages(parser)
    options.add_devices(
        parser, "fetch only what runs on these GPUs, such as 8.0,9.0; by default, everything"
    )


def run(args: argparse.Namespace) -> int:
    devices = options.devices(args)
    status = 0
    for package in options.packages(args, required=True):
        result = prefetch(Catalog(package), devices)
        for failure in sorted(result.failed):
            print(failure, file=sys.stderr)
            status = 1
        print(f"{package}: {len(result.ready)} files ready, {len(result.failed)} failed")
        if unbuilt := result.unbuilt:
            total, first = sum(unbuilt.values()), next(iter(unbuilt))
            print(f"{package}: {total} variants are not prebuilt, such as {first}")
    return status
