"""`cubinet archs`."""

from __future__ import annotations

import argparse
import sys

from cubinet import vendors
from cubinet.core.errors import InputError


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("list", nargs="+", metavar="LIST", help='such as "8.0;9.0a;12.0+PTX"')
    parser.add_argument(
        "--device", metavar="ARCH", help="print only the gencode that this GPU runs"
    )
    parser.add_argument(
        "--cuda-version",
        "--cuda_version",
        "--cuda",
        metavar="X.Y",
        help="refuse what this toolkit cannot compile for",
    )


def run(args: argparse.Namespace) -> int:
    vendor, gencodes, toolkit = _read(" ".join(args.list), args.cuda_version)
    if args.device is None:
        print(*gencodes, sep="\n")
        return 0
    runtime = vendors.runtime(vendor)
    device = runtime.parse_device(args.device)
    if image := runtime.image(gencodes, toolkit, device, None):
        print(image)
        return 0
    print(f"none of {', '.join(gencodes)} runs on {device}", file=sys.stderr)
    return 1


def _read(text: str, toolkit: str | None) -> tuple[str, list[str], str]:
    problems = []
    for vendor in vendors.NAMES:
        try:
            return vendor, *vendors.commands(vendor).read_list(text, toolkit)
        except InputError as error:
            problems.append(str(error))
    raise InputError("; ".join(problems))
