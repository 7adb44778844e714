"""`cubinet prefetch`."""

from __future__ import annotations

import argparse
import re
import sys

from cubinet.cli import options
from cubinet.core.gencode_list import parse_device
from cubinet.loader.catalog import Catalog
from cubinet.loader.prefetch import prefetch


def arguments(parser: argparse.ArgumentParser) -> None:
    options.add_packages(parser)
    parser.add_argument(
        "--device",
        action="append",
        default=[],
        metavar="ARCH",
        help="fetch only what runs on these GPUs, such as 8.0,9.0; by default, everything",
    )


def run(args: argparse.Namespace) -> int:
    devices = [parse_device(word) for word in re.findall(r"[^\s,;]+", " ".join(args.device))]
    status = 0
    for package in options.packages(args, required=True):
        result = prefetch(Catalog(package), devices)
        for failure in sorted(result.failed):
            print(failure, file=sys.stderr)
            status = 1
        print(f"{package}: {len(result.ready)} files ready, {len(result.failed)} failed")
        if unbuilt := result.unbuilt:
            print(f"{package}: {len(unbuilt)} variants are not prebuilt, such as {unbuilt[0]}")
    return status
