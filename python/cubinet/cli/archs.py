"""`cubinet archs`."""

from __future__ import annotations

import argparse
import re
import sys

from cubinet import native
from cubinet.core import gencode_list
from cubinet.core.errors import InputError
from cubinet.core.gencodes import choose, dotted, version_tuple


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("list", nargs="+", metavar="LIST", help='such as "8.0;9.0a;12.0+PTX"')
    parser.add_argument("--device", metavar="ARCH", help="print only the image that this GPU runs")
    parser.add_argument(
        "--cuda-version",
        "--cuda_version",
        "--cuda",
        metavar="X.Y",
        help="refuse what this toolkit cannot compile for",
    )


def run(args: argparse.Namespace) -> int:
    cuda = None if args.cuda_version is None else args.cuda_version.strip()
    if cuda is not None and not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,4}){1,2}", cuda):
        raise InputError(f"{cuda!r} is not a CUDA version; write it as 12.8 or 13.0")
    images = gencode_list.parse(native.expand(" ".join(args.list)), cuda)
    if args.device is None:
        print(*images, sep="\n")
        return 0
    device = gencode_list.parse_device(args.device)
    if image := choose(images, device, version_tuple(cuda) if cuda else ()):
        print(image)
        return 0
    print(f"none of {', '.join(map(str, images))} runs on {dotted(device)}", file=sys.stderr)
    return 1
