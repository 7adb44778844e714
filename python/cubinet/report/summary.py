"""Counts a build's hits and misses, and words the lines that end it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from cubinet import vendors
from cubinet.report.graph import FAILED, FRESH, HIT, RAN, Action, Build

_COLUMNS = {HIT: "hits", RAN: "misses", FAILED: "misses", FRESH: "up_to_date"}
UNKNOWN = (
    "Some outputs were up to date from a build that was not recorded, and their actions are left "
    "out. To record them, run `clean` and build again."
)


def tally(actions: Iterable[Action]) -> dict[str, Any]:
    """`seconds` is what the misses took. The hit rate covers only what a cache was asked for."""
    row: dict[str, Any] = {"hits": 0, "misses": 0, "up_to_date": 0, "failed": 0, "seconds": 0.0}
    for action in actions:
        row[_COLUMNS[action.outcome]] += 1
        row["failed"] += action.outcome == FAILED
        row["seconds"] += action.seconds * (action.outcome in (RAN, FAILED))
    asked = row["hits"] + row["misses"]
    rate = row["hits"] / asked if asked else None
    return row | {"seconds": round(row["seconds"], 3), "hit_rate": rate}


def steps(build: Build) -> list[dict[str, Any]]:
    groups: dict[str, list[Action]] = {}
    for _, action in build.members():
        groups.setdefault(action.step, []).append(action)
    order = dict.fromkeys(step for step in [*_usual_order(), *sorted(groups)] if step in groups)
    return [{"step": step, **tally(groups[step])} for step in order]


def _usual_order() -> Iterator[str]:
    yield from ("CubinetSteps", "CudaIndex")
    for pipeline in map(vendors.pipeline, vendors.NAMES):
        yield from (pipeline.SCAN.mnemonic, "CudaKey")
        yield from (stage.mnemonic for stage in pipeline.STAGES)
        yield from ("CudaWarnings", pipeline.LINK.mnemonic)
    yield from ("CudaDeflate", "CudaWheel")


def headline(total: dict[str, Any], seconds: float) -> str:
    hits, misses = total["hits"], total["misses"]
    failed = f" ({total['failed']} failed)" if total["failed"] else ""
    return (
        f"{hits} cache hit{'s' * (hits != 1)}, {misses} miss{'es' * (misses != 1)}{failed}, "
        f"{total['up_to_date']} up to date, in {seconds:.1f} s"
    )


def render(build: Build) -> str:
    total = tally(action for _, action in build.members())
    lines = [f"cubinet: {headline(total, build.seconds)}"]
    if rows := [row for row in steps(build) if row["hit_rate"] is not None]:
        width = max(len(row["step"]) for row in rows)
        lines.append(f"  {'step':{width}}    hits  misses  up to date   seconds")
        lines += [
            f"  {row['step']:{width}} {row['hits']:7} {row['misses']:7} {row['up_to_date']:11} "
            f"{row['seconds']:9.1f}"
            for row in rows
        ]
    if build.unknown:
        lines.append(f"  {UNKNOWN}")
    if total["misses"]:
        lines.append("  `cubinet why` explains the misses, and `cubinet report` has the rest.")
    return "\n".join(lines)
