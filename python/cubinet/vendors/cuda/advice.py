"""Finds compiles that a build could do without. It is an `Advice`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cubinet.core.errors import InputError
from cubinet.vendors.cuda.graph import gencode_list, gencodes

# The record of each CudaPtx action: by target, source and variant, and then by gencode.
_Record = dict[str, Any]
_Jobs = dict[tuple[str, str, str], dict[str, _Record]]
_NAMED = 8


def find(passes: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """`seconds` is what each suggestion would save of a build without any cache."""
    jobs: _Jobs = {}
    hosted = {(row["label"], row["source"]) for row in passes if row["step"] == "CudaHost"}
    for row in passes:
        # The pass of a generated folder has the facts of many sources.
        if row["step"] == "CudaPtx" and len(row["records"].get("facts", ())) == 1:
            job = jobs.setdefault((row["label"], row["source"], row["variant"]), {})
            job[row["gencode"]] = row["records"]["facts"][0] | row["records"]["usage"]
    return [*_host_only(jobs, hosted), *_shared_ptx(jobs)]


def _host_only(jobs: _Jobs, hosted: set[tuple[str, str]]) -> Iterator[dict[str, Any]]:
    sources: dict[tuple[str, str], list[dict[str, _Record]]] = {}
    for (label, source, _), passes in jobs.items():
        sources.setdefault((label, source), []).append(passes)
    for (label, source), variants in sources.items():
        records = [record for passes in variants for record in passes.values()]
        if (label, source) in hosted and not any(a["registered"] for a in records):
            # One device pass remains for each variant, to check the declaration.
            seconds = sum(map(_seconds, records)) * (1 - len(variants) / len(records))
            text = f"{source} has no device code. List it in `host_only` of {label}."
            yield {"kind": "host_only", "text": text, "seconds": round(seconds, 3)}


def _shared_ptx(jobs: _Jobs) -> Iterator[dict[str, Any]]:
    names = {name for passes in jobs.values() for name in passes}
    remaining = sorted(names, key=gencodes.order)
    kept: list[str] = []
    while remaining:
        first = remaining.pop(0)
        same = [name for name in remaining if _can_stand_in(first, name, jobs)]
        remaining = [name for name in remaining if name not in same]
        if same:
            spent = sum(
                _seconds(job[name]) for job in jobs.values() for name in same if name in job
            )
            text = (
                f"Every source has the same PTX for {', '.join([first, *same])}. Ask for "
                f"`{_entry(first, same)}` to compile it once."
            )
            yield {"kind": "shared_ptx", "text": text, "seconds": round(spent, 3)}
        if partly := [row for lower in kept if (row := _partly_shared(lower, first, jobs))]:
            yield max(partly, key=lambda row: row["seconds"])
        kept.append(first)


def _partly_shared(first: str, other: str, jobs: _Jobs) -> dict[str, Any] | None:
    """Where only some sources have the same PTX, the maintainer must weigh the others."""
    coded = {key: job for key, job in jobs.items() if other in job and job[other]["registered"]}
    same = {key: job for key, job in coded.items() if _can_stand_in(first, other, {key: job})}
    if not 0 < len(same) < len(coded):
        return None
    text = (
        f"{first} and {other} give the same PTX for {_sources(same)}. `{_entry(first, [other])}` "
        f"would compile it once, but change the code of {_sources(coded.keys() - same)}."
    )
    spent = sum(_seconds(job[other]) for job in same.values())
    return {"kind": "partly_shared_ptx", "text": text, "seconds": round(spent, 3)}


def _sources(keys: Iterable[tuple[str, str, str]]) -> str:
    names = sorted({source for _, source, _ in keys})
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(name.rpartition("/")[2] for name in names[:_NAMED]) + more


def _can_stand_in(first: str, other: str, jobs: _Jobs) -> bool:
    try:
        gencode_list.parse(_entry(first, [other]))
    except InputError:
        return False
    return all(
        first in job and job[first]["code"] == job[other]["code"]
        for job in jobs.values()
        if other in job
    )


def _entry(first: str, others: list[str]) -> str:
    return f"{first}:" + ",".join(name.replace("compute", "sm") for name in [first, *others])


def _seconds(record: _Record) -> float:
    return float(record["seconds"])
