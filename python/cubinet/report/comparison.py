"""Compares the kernels and wheels of two builds."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from cubinet.report.figures import Row, spills

CHECKS = ("spills", "growth")
# A few instructions more are a large share of a small kernel.
_SLACK_BYTES = 1024
_IDENTITY = ("target", "source", "variant", "gencode", "name")


def compare(
    report: dict[str, Any], base: dict[str, Any], checks: Collection[str], max_growth: float
) -> dict[str, Any]:
    """Both are from `figures.gather`, and `max_growth` is in percent."""
    changes = []

    def note(subject: Row, measure: str, was: int | None, now: int, check: str = "") -> None:
        if now != (was or 0):
            grew = was is not None and now - was > max(_SLACK_BYTES, was * max_growth / 100)
            worse = {"spills": now > (was or 0), "growth": grew}
            fails = check in checks and worse[check]
            changes.append({**subject, "measure": measure, "base": was, "now": now, "fails": fails})

    functions = {_identity(row): row for row in base["functions"]}
    for row in report["functions"]:
        subject = {field: row[field] for field in _IDENTITY}
        old = functions.get(_identity(row))
        note(subject, "spill_bytes", spills(old) if old else None, spills(row), "spills")
        if old:
            note(subject, "code_bytes", old["code_bytes"], row["code_bytes"], "growth")
            for measure in ("registers", "shared_bytes", "stack_bytes"):
                note(subject, measure, old[measure], row[measure])
    # A wheel's file name has the version in it, and its folder's has not.
    wheels = {wheel["output"]: wheel["bytes"] for wheel in base["wheels"]}
    for wheel in report["wheels"]:
        subject = dict.fromkeys(_IDENTITY, "") | {"name": wheel["name"]}
        note(subject, "wheel_bytes", wheels.get(wheel["output"]), wheel["bytes"], "growth")
    changes.sort(key=lambda row: (not row["fails"], -row["now"] / (row["base"] or 1)))
    current = set(map(_identity, report["functions"]))
    failures = sum(row["fails"] for row in changes)
    return {
        "checks": [check for check in CHECKS if check in checks],
        "max_growth": max_growth,
        "failures": failures,
        # What a report leaves out may be the kernel that spills.
        "passed": not failures and not (checks and report["gaps"]),
        "base_gaps": base["gaps"],
        "functions_added": len(current - functions.keys()),
        "functions_removed": len(functions.keys() - current),
        "changes": changes,
    }


def _identity(function: Row) -> tuple[str, ...]:
    return tuple(function[field] for field in _IDENTITY)
