"""A build's report as plain data, which is also its JSON form."""

from __future__ import annotations

from typing import Any

from cubinet import vendors
from cubinet.report import summary
from cubinet.report.graph import FAILED, RAN, Action, Build, short

Row = dict[str, Any]


def gather(build: Build) -> dict[str, Any]:
    members = list(build.members())
    return {
        "command": build.command,
        "started": build.started,
        "seconds": build.seconds,
        "returncode": build.returncode,
        "gaps": _gaps(build),
        "total": summary.tally(action for _, action in members),
        "steps": summary.steps(build),
        "gencodes": _gencodes(members),
        "timeline": sorted(
            (_timed(*member) for member in members if member[1].outcome in (RAN, FAILED)),
            key=lambda row: row["start"],
        ),
        "compiles": sorted(
            (_compile(member[1]) for member in members if "usage" in member[1].records),
            key=lambda row: -row["seconds"],
        ),
        "functions": sorted(
            (row for member in members for row in _functions(member[1])),
            key=lambda row: (-spills(row), -row["registers"], -row["code_bytes"]),
        ),
        "wheels": sorted(
            (_wheel(*member) for member in members if "whl" in member[1].records),
            key=lambda row: (-row["bytes"], row["name"]),
        ),
        "suggestions": _suggestions(build),
    }


def spills(function: Row) -> int:
    return int(function["spill_stores"] + function["spill_loads"])


def _gaps(build: Build) -> list[str]:
    """Why the report may not cover all that was asked for."""
    gaps = [summary.UNKNOWN] if build.unknown else []
    if build.returncode:
        gaps.append(f"Bazel exited with {build.returncode}, so this covers what it got to.")
    elif any(_lacks_a_record(action) for _, action in build.members()):
        gaps.append(
            "Some wheels or records stayed in the cache, and are left out. To have them, build "
            "with --remote_download_outputs=toplevel."
        )
    return gaps


def _lacks_a_record(action: Action) -> bool:
    if action.step == "CudaWheel":
        return "whl" not in action.records
    return bool(action.place.gencode) and "usage" not in action.records


def _suggestions(build: Build) -> list[Row]:
    # What a failed build did not compile might be the one case that differs.
    passes = [
        {
            "label": action.label,
            "step": action.step,
            "records": action.records,
            **action.place._asdict(),
        }
        for _, action in (() if build.returncode else build.members())
    ]
    found = (row for vendor in vendors.NAMES for row in vendors.advice(vendor).find(passes))
    return sorted(found, key=lambda row: -row["seconds"])


def _gencodes(members: list[tuple[str, Action]]) -> list[Row]:
    groups: dict[str, list[Action]] = {}
    for _, action in members:
        if gencode := action.place.gencode:
            groups.setdefault(gencode, []).append(action)
    order = vendors.in_order(set(groups))
    return [{"gencode": gencode, **summary.tally(groups[gencode])} for gencode in order]


def _subject(action: Action) -> Row:
    source, variant, gencode, _ = action.place
    return {"target": action.label, "source": source, "variant": variant, "gencode": gencode}


def _timed(name: str, action: Action) -> Row:
    fields = ("step", "outcome", "runner", "start", "seconds")
    return {"output": short(name), **{field: getattr(action, field) for field in fields}}


def _compile(action: Action) -> Row:
    usage = {key: action.records["usage"][key] for key in ("seconds", "cpu_seconds", "peak_bytes")}
    subject = _subject(action) | {"pass": action.place.name}
    return {"step": action.step, **subject, "outcome": action.outcome, **usage}


def _functions(action: Action) -> list[Row]:
    return [_subject(action) | function for function in action.records.get("functions", [])]


def _wheel(name: str, action: Action) -> Row:
    wheel = action.records["whl"]
    parts = [{"part": part, **sizes} for part, sizes in wheel["parts"].items()]
    parts.sort(key=lambda part: -part["bytes"])
    return {"output": short(name), "name": wheel["name"], "bytes": wheel["bytes"], "parts": parts}
