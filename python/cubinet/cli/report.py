"""`cubinet report`."""

from __future__ import annotations

import argparse
import json
import re
import sys
from pathlib import Path

from cubinet.core import values
from cubinet.core.errors import InputError
from cubinet.report import comparison, document, figures, history, page, selection, text

_FORMATS = {".txt": "text", ".json": "json", ".md": "markdown", ".html": "html"}


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("build", nargs="?", default="last", metavar="BUILD", help=selection.HELP)
    add(
        "--format",
        type=str.lower,
        choices=list(_FORMATS.values()),
        help="by default, what the output's extension says, or text",
    )
    add("--output", "-o", type=Path, metavar="FILE", help="write here, and not to standard output")
    add(
        "--rows",
        type=_rows,
        default=15,
        metavar="N",
        help="rows of each text or Markdown table; 0 for all",
    )
    add("--base", metavar="BUILD", help="compare with this build")
    add(
        "--fail-on",
        type=_checks,
        metavar="LIST",
        help="the checks that may fail: spills, growth, both (the default) or none",
    )
    add(
        "--max-growth",
        type=_percent,
        metavar="PERCENT",
        help="how much a kernel or wheel may grow (default: 5)",
    )


def run(args: argparse.Namespace) -> int:
    if args.base is None and (args.fail_on is not None or args.max_growth is not None):
        raise InputError("--fail-on and --max-growth compare two builds; name one with --base")
    build = history.load(selection.find(args.build))
    report = figures.gather(build)
    if args.base is not None:
        report["comparison"] = comparison.compare(
            report,
            figures.gather(history.load(selection.find(args.base))),
            comparison.CHECKS if args.fail_on is None else args.fail_on,
            5 if args.max_growth is None else args.max_growth,
        )
    form = args.format or _FORMATS.get(args.output.suffix.lower() if args.output else "", "text")
    if form == "json":
        result = json.dumps({"format": history.FORMAT, **report, **history.encode(build)}) + "\n"
    elif form == "html":
        result = page.render(document.lay_out(report), report["timeline"])
    else:
        render = text.markdown if form == "markdown" else text.terminal
        result = render(document.lay_out(report), args.rows)
    if args.output and str(args.output) != "-":
        args.output.parent.mkdir(parents=True, exist_ok=True)
        args.output.write_text(result, "utf-8")
    else:
        sys.stdout.write(result)
    if args.base is not None and not report["comparison"]["passed"]:
        sys.stdout.flush()
        print(f"cubinet report: {document.verdict(report['comparison'])}", file=sys.stderr)
        return 1
    return 0


def _rows(value: str) -> int:
    if not value.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"{value!r} is not a count; write it as 50, or 0 for all")
    return int(value)


def _checks(value: str) -> set[str]:
    names = set(values.words(value.lower()))
    if names != {"none"} and not (names and names <= set(comparison.CHECKS)):
        raise argparse.ArgumentTypeError(f"{value!r} is not `spills`, `growth`, both, or `none`")
    return names - {"none"}


def _percent(value: str) -> float:
    if not (match := re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]+)?|\.[0-9]+)\s*%?\s*", value)):
        raise argparse.ArgumentTypeError(f"{value!r} is not a percentage; write it as 5 or 2.5%")
    return float(match[1])
