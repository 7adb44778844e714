"""`cubinet prune`."""

from __future__ import annotations

import argparse
import math

from cubinet import settings
from cubinet.core import values
from cubinet.core.errors import StoreError
from cubinet.store import inventory, prune, usage
from cubinet.store.entries import Store
from cubinet.store.inventory import Item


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
    parser.add_argument(
        "--toolchains",
        action="store_true",
        help="also prune the installed parts and Bazel's downloads, which need a network to return",
    )
    parser.add_argument("-n", "--dry-run", action="store_true", help="remove nothing")


def run(args: argparse.Namespace) -> int:
    age = values.age(args.max_age)
    size = math.inf if args.max_size is None else values.size(args.max_size)
    root, present = settings.cache_dir(), list(inventory.items(settings.cache_dir()))
    Store().exists()  # This raises if the entries belong to another user.
    spared = [] if args.toolchains else inventory.TOOLCHAINS
    chosen = [item for item in present if item.kind not in spared]
    result = prune.prune(chosen, age, size, usage.Usage(root).last_use, dry_run=args.dry_run)
    if not args.dry_run:
        usage.forget_removed_output_bases(root)

    verb = "would remove" if args.dry_run else "removed"
    kept = list(set(present) - set(result.removed))
    print(f"{root}: {verb} {_total(result.removed)}, kept {_total(kept)}")
    for title in dict.fromkeys(item.kind.title for item in present):
        gone, left = ([i for i in some if i.kind.title == title] for some in (result.removed, kept))
        note = "; only --toolchains prunes them" * any(kind.title == title for kind in spared)
        print(f"  {title}: {verb} {_total(gone)}, kept {_total(left)}{note}")
    if result.in_use:
        print(f"running processes still use {_total(result.in_use)} past the bounds")
    for link in inventory.links(root):
        print(f"{link} is a link, so what it leads to was not pruned")
    if result.errors:
        raise StoreError(
            f"cannot remove {len(result.errors)} items, the first for this reason: "
            f"{result.errors[0]}. Run the command as the user who owns them"
        )
    return 0


def _total(items: list[Item]) -> str:
    megabytes = sum(item.size for item in items) / 1e6
    return f"{len(items)} item{'s' * (len(items) != 1)} ({megabytes:.1f} MB)"
