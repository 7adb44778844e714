"""`cubinet prune`."""

from __future__ import annotations

import argparse
import math
import re

from cubinet.core.errors import InputError
from cubinet.store.entries import Store
from cubinet.store.prune import Entry, prune

_SECONDS = {
    name: seconds
    for names, seconds in [
        ("s sec second seconds", 1),
        ("min minute minutes", 60),
        ("h hour hours", 3600),
        ("d day days ", 86400),
        ("w week weeks", 7 * 86400),
    ]
    for name in names.split(" ")
}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in [("", 1000), ("b", 1000), ("i", 1024), ("ib", 1024)]
}


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-age",
        default="7d",
        metavar="AGE",
        help="remove what went unused for this long, such as 12h or 30d (default: 7d)",
    )
    parser.add_argument(
        "--max-size",
        metavar="SIZE",
        help="then remove the least recently used down to this size, such as 500MB or 2GiB",
    )
    parser.add_argument("-n", "--dry-run", action="store_true", help="remove nothing")


def run(args: argparse.Namespace) -> int:
    age = _quantity(args.max_age, _SECONDS, "an age; write it as 90min, 12h, 7d or 2w")
    size = math.inf
    if args.max_size is not None:
        size = _quantity(args.max_size, _BYTES, "a size; write it as 500MB or 2GiB")
    store = Store()
    result = prune(store, age, size, dry_run=args.dry_run)
    verb = "would remove" if args.dry_run else "removed"
    print(f"{store.root}: {verb} {_total(result.removed)}")
    print(f"{store.root}: kept {_total(result.kept + result.in_use)}")
    if result.in_use:
        print(f"running processes still use {_total(result.in_use)} past the bounds")
    return 0


def _quantity(text: str, units: dict[str, int], what: str) -> float:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)\s*([a-z]*)", text.strip().lower())
    if not match or match[2] not in units:
        raise InputError(f"{text!r} is not {what}")
    return float(match[1]) * units[match[2]]


def _total(entries: list[Entry]) -> str:
    return f"{len(entries)} entries ({sum(entry.size for entry in entries) / 1e6:.1f} MB)"
