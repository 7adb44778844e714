"""A build's report as plain data, which is also its JSON form."""

from __future__ import annotations

from typing import Any

from cubinet.core.gencodes import Gencode
from cubinet.report import suggestions, summary
from cubinet.report.graph import FAILED, RAN, Action, Build, place, short

Row = dict[str, Any]
_RECORD_OF_STEP = {"CudaCubin": "resources", "CudaWheel": "whl"}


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
            (_compile(*member) for member in members if "usage" in member[1].records),
            key=lambda row: -row["seconds"],
        ),
        "functions": sorted(
            (row for member in members for row in _functions(*member)),
            key=lambda row: (-spills(row), -row["registers"], -row["code_bytes"]),
        ),
        "wheels": sorted(
            (_wheel(*member) for member in members if "whl" in member[1].records),
            key=lambda row: (-row["bytes"], row["name"]),
        ),
        "suggestions": suggestions.find(build),
    }


def spills(function: Row) -> int:
    return int(function["spill_stores"] + function["spill_loads"])


def _gaps(build: Build) -> list[str]:
    """Why the report may not cover all that was asked for."""
    gaps = [summary.UNKNOWN] if build.unknown else []
    if build.returncode:
        gaps.append(f"Bazel exited with {build.returncode}, so this covers what it got to.")
    elif any(
        _RECORD_OF_STEP[action.step] not in action.records
        for _, action in build.members()
        if action.step in _RECORD_OF_STEP
    ):
        gaps.append(
            "Some wheels or records stayed in the cache, and are left out. To have them, build "
            "with --remote_download_outputs=toplevel."
        )
    return gaps


def _gencodes(members: list[tuple[str, Action]]) -> list[Row]:
    groups: dict[str, list[Action]] = {}
    for name, action in members:
        if gencode := place(name).gencode:
            groups.setdefault(gencode, []).append(action)
    order = sorted(groups, key=lambda gencode: Gencode.from_name(gencode).order)
    return [{"gencode": gencode, **summary.tally(groups[gencode])} for gencode in order]


def _subject(name: str, action: Action) -> Row:
    return {"target": action.label, **place(name)._asdict()}


def _timed(name: str, action: Action) -> Row:
    fields = ("step", "outcome", "runner", "start", "seconds")
    return {"output": short(name), **{field: getattr(action, field) for field in fields}}


def _compile(name: str, action: Action) -> Row:
    usage = {key: action.records["usage"][key] for key in ("seconds", "cpu_seconds", "peak_bytes")}
    # `compute_90a`, `sm_90a`, `host`, or `host3.12` where each Python has its own.
    subject = _subject(name, action) | {"pass": name.rpartition("/")[2].rpartition(".")[0]}
    return {"step": action.step, **subject, "outcome": action.outcome, **usage}


def _functions(name: str, action: Action) -> list[Row]:
    functions = action.records.get("resources", {}).get("functions", [])
    return [_subject(name, action) | function for function in functions]


def _wheel(name: str, action: Action) -> Row:
    wheel = action.records["whl"]
    parts = [{"part": part, **sizes} for part, sizes in wheel["parts"].items()]
    parts.sort(key=lambda part: -part["bytes"])
    return {"output": short(name), "name": wheel["name"], "bytes": wheel["bytes"], "parts": parts}
