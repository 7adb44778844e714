"""`cubinet why`."""

from __future__ import annotations

import argparse
import functools
from collections.abc import Iterator
from typing import Any

from cubinet.cli import options
from cubinet.report import causes, history, selection, summary, text

_SHOWN_CAUSES, _SHOWN_CHANGES = 30, 3


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("build", nargs="?", default="last", metavar="BUILD", help=selection.HELP)
    parser.add_argument("--base", metavar="BUILD", help="by default, the build before it")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    file = selection.find(args.build)
    build = history.load(file)
    total = summary.tally(action for _, action in build.members())
    found = []
    if total["misses"] or args.base is not None:
        base = selection.previous(file) if args.base is None else selection.find(args.base)
        older, load = history.before(base), functools.cache(history.load)
        found = causes.explain(build, history.load(base), lambda: map(load, older))
    options.show(args, {"seconds": build.seconds, "total": total, "causes": found}, _lines)
    return 0


def _lines(report: dict[str, Any]) -> Iterator[str]:
    found = report["causes"]
    yield f"{summary.headline(report['total'], report['seconds'])}."
    if not found:
        yield "Nothing missed."
    for cause in found[:_SHOWN_CAUSES]:
        changes = "; ".join(cause["changes"][:_SHOWN_CHANGES])
        more = len(cause["changes"]) - _SHOWN_CHANGES
        steps = ", ".join(f"{count} {step}" for step, count in cause["steps"].items())
        rest = f", and {more} more" if more > 0 else ""
        yield text.printable(f"{cause['kind']} {cause['subject']}: {changes}{rest}")
        yield text.printable(f"    {cause['misses']} missed, {cause['seconds']:.1f} s: {steps}")
    if len(found) > _SHOWN_CAUSES:
        yield f"{len(found) - _SHOWN_CAUSES} cheaper causes are in --json."
    if sum(cause["misses"] for cause in found) > report["total"]["misses"]:
        yield "A miss with several causes counts towards each."
