"""Lays a report out as titled tables, which the text, Markdown and HTML forms all show."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from cubinet.report import summary
from cubinet.report.figures import Row, spills


class Column(NamedTuple):
    title: str
    unit: str = ""
    """Empty for text. Otherwise `count`, `seconds`, `bytes` or `percent`."""
    bar: bool = False
    """Whether the page plots it."""
    prose: bool = False
    """Whether it holds sentences, which the page shows whole."""


class Table(NamedTuple):
    name: str
    title: str
    columns: list[Column]
    rows: list[list[Any]]
    note: str = ""


class Document(NamedTuple):
    title: str
    lines: list[str]
    warnings: list[str]
    tables: list[Table]


def lay_out(report: dict[str, Any]) -> Document:
    started = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(report["started"]))
    lines = [f"{started}: {summary.headline(report['total'], report['seconds'])}."]
    warnings = list(report["gaps"])
    if compared := report.get("comparison"):
        (lines if compared["passed"] else warnings).append(verdict(compared))
        warnings += [f"The base build: {gap}" for gap in compared["base_gaps"]]
    tables = [table for table in _tables(report) if table.rows]
    return Document(f"cubinet report: {report['command']}", lines, warnings, tables)


def verdict(compared: dict[str, Any]) -> str:
    rules = {"spills": "new spills", "growth": f"growth past {compared['max_growth']:g}%"}
    checked = " or ".join(rules[check] for check in compared["checks"])
    if compared["failures"]:
        count = compared["failures"]
        return f"The comparison fails: {count} case{'s' * (count != 1)} of {checked}."
    if not compared["passed"]:
        return "The comparison fails, since this report has gaps."
    functions = f"{compared['functions_added']} added, {compared['functions_removed']} removed"
    return f"{f'No {checked}' if checked else 'Compared'} against the base. Functions: {functions}."


def cell(value: Any, unit: str) -> str:
    if value is None:
        return "-"
    if unit == "bytes":
        scale = min(max(value.bit_length() - 1, 0) // 10, 3)
        return f"{value / 1024**scale:.1f} {' KMG'[scale]}iB" if scale else f"{value} B"
    return {"seconds": "{:.2f} s", "percent": "{:.0%}"}.get(unit, "{}").format(value)


def _tables(report: dict[str, Any]) -> Iterator[Table]:
    if "comparison" in report:
        yield _changes(report["comparison"]["changes"])
    yield _hits("step", report["steps"])._replace(
        note="Up to date: already in the output base, so no cache was asked. Time: of the misses."
    )
    yield _hits("gencode", report["gencodes"])
    note = "Measured when the compile ran, which for a hit was in an earlier build."
    yield _compiles("slowest", report["compiles"], "seconds")._replace(note=note)
    yield _compiles("hungriest", report["compiles"], "peak_bytes")
    yield _functions(report["functions"])
    yield Table(
        "wheels",
        "Wheels",
        [Column("Size", "bytes", True), Column("Wheel")],
        [[wheel["bytes"], wheel["name"]] for wheel in report["wheels"]],
    )
    yield _parts(report["wheels"])
    yield Table(
        "suggestions",
        "Suggestions",
        [Column("Saves", "seconds"), Column("Suggestion", prose=True)],
        [[row["seconds"], row["text"]] for row in report["suggestions"]],
    )


def _where(row: Row) -> str:
    variant = "" if row["variant"] == "default" else row["variant"]
    return " ".join(filter(None, [row["target"], row["source"].rpartition("/")[2], variant]))


def _hits(by: str, rows: list[Row]) -> Table:
    counts = [Column(title, "count") for title in ("Hits", "Misses", "Up to date")]
    columns = [Column("Hit rate", "percent", True), *counts, Column("Time", "seconds", True)]
    fields = (by, "hit_rate", "hits", "misses", "up_to_date", "seconds")
    cells = [[row[field] for field in fields] for row in rows]
    return Table(f"{by}s", f"Cache by {by}", [Column(by.title()), *columns], cells)


def _compiles(name: str, rows: list[Row], by: str) -> Table:
    columns = [
        Column("Time", "seconds", by == "seconds"),
        Column("Memory", "bytes", by == "peak_bytes"),
        *map(Column, ("Pass", "Outcome", "Source")),
    ]
    cells = [
        [row["seconds"], row["peak_bytes"], row["pass"], row["outcome"], _where(row)]
        for row in sorted(rows, key=lambda row: -row[by])
    ]
    return Table(name, f"{name.title()} compiles", columns, cells)


def _functions(rows: list[Row]) -> Table:
    sizes = [
        Column(title, "bytes", title != "Stack") for title in ("Spills", "Stack", "Shared", "Code")
    ]
    columns = [
        Column("Registers", "count", True),
        *sizes,
        *map(Column, ("Gencode", "Source", "Function")),
    ]
    cells = [
        [
            row["registers"] if row["kernel"] else None,
            *(spills(row), row["stack_bytes"], row["shared_bytes"]),
            row["code_bytes"] if row["kernel"] else None,
            *(row["gencode"], _where(row), row["name"]),
        ]
        for row in rows
    ]
    note = "Spills are stores plus loads. Shared memory is the static part."
    return Table("kernels", "Kernels", columns, cells, note)


def _parts(wheels: list[Row]) -> Table:
    columns = [
        *(Column("Size", "bytes"), Column("Share", "percent", True)),
        *(Column("Unpacked", "bytes"), Column("Files", "count")),
        *(Column("Category"), Column("Wheel")),
    ]
    cells = [
        [
            *(part["bytes"], part["bytes"] / wheel["bytes"], part["unpacked"], part["files"]),
            *(part["part"], wheel["name"].partition("-")[0]),
        ]
        for wheel in wheels
        for part in wheel["parts"]
    ]
    return Table("parts", "What fills the wheels", columns, sorted(cells, key=lambda row: -row[0]))


def _changes(rows: list[Row]) -> Table:
    numbers = [Column("Base", "count"), Column("Now", "count"), Column("Change", "percent")]
    columns = [
        Column("Check"),
        Column("Measure"),
        *numbers,
        *map(Column, ("Gencode", "Source", "Name")),
    ]
    cells = [
        [
            *("fails" if row["fails"] else "", row["measure"].replace("_", " ")),
            *(row["base"], row["now"], row["now"] / row["base"] - 1 if row["base"] else None),
            *(row["gencode"], _where(row), row["name"]),
        ]
        for row in rows
    ]
    return Table("changes", "Changes against the base", columns, cells)
