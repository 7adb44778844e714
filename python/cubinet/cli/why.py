"""`cubinet why`."""

from __future__ import annotations

import argparse
import functools
from collections.abc import Iterator
from typing import Any

from cubinet.cli import options
from cubinet.report import causes, history, selection, summary, text

_SHOWN_CAUSES, _SHOWN_ITEMS = 30, 5


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("build", nargs="?", default="last", metavar="BUILD", help=selection.HELP)
    parser.add_argument(
        "--base", metavar="BUILD", help="the build to compare with (default: the one before)"
    )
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
    yield f"{summary.headline(report['total'], report['seconds'])}."
    if not report["causes"]:
        yield "Nothing missed."
    # After a merge or an upgrade, many changed files cause the same misses, so they share a line.
    groups: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    for cause in report["causes"]:
        groups.setdefault((cause["kind"], *cause["changes"], *cause["outputs"]), []).append(cause)
    for alike in list(groups.values())[:_SHOWN_CAUSES]:
        cause, subjects = alike[0], _some([other["subject"] for other in alike], ", ")
        steps = ", ".join(f"{count} {step}" for step, count in cause["steps"].items())
        yield text.printable(f"{cause['kind']} {subjects}: {_some(cause['changes'], '; ')}")
        yield text.printable(f"    {cause['misses']} missed, {cause['seconds']:.1f} s: {steps}")
    if len(groups) > _SHOWN_CAUSES:
        yield f"{len(groups) - _SHOWN_CAUSES} cheaper causes are in --json."
    if sum(alike[0]["misses"] for alike in groups.values()) > report["total"]["misses"]:
        yield "A miss with several causes counts towards each."


def _some(items: list[str], separator: str) -> str:
    more = len(items) - _SHOWN_ITEMS
    return separator.join(items[:_SHOWN_ITEMS]) + (f" and {more} more" if more > 0 else "")
