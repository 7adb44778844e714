"""The arguments that several commands take."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Iterable
from typing import Any

from cubinet.core import values
from cubinet.core.errors import InputError
from cubinet.loader import sites


def add_packages(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "packages", nargs="*", metavar="PACKAGE", help="a library; by default, all installed"
    )


def package(name: str) -> str:
    """A library's package name, which the user may also have spelled as pip does."""
    return name.strip().rstrip("/").replace("-", "_")


def packages(args: argparse.Namespace, *, required: bool = False) -> list[str]:
    names = list(dict.fromkeys(map(package, args.packages))) or sites.libraries()
    if required and not names:
        raise InputError("no kernel library is installed; install a library's wheel first")
    return names


def add_devices(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--device", action="append", default=[], metavar="ARCH", help=meaning)


def devices(args: argparse.Namespace) -> list[str]:
    return values.words(" ".join(args.device))


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def show(
    args: argparse.Namespace,
    report: dict[str, Any],
    lines: Callable[[dict[str, Any]], Iterable[str]],
) -> None:
    """Prints a report as JSON, or as the lines made from it."""
    print(json.dumps({"format": 1, **report}, indent=2) if args.json else "\n".join(lines(report)))
