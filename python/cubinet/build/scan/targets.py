"""Scans the sources of a target: copies each, with the files that it may reach, into one file."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cubinet.build import job, memo
from cubinet.build.scan import search
from cubinet.build.scan.lookup import Declared
from cubinet.build.scan.reach import Reach, Search
from cubinet.build.scan.summary import Summary
from cubinet.build.scanned import Scanned
from cubinet.build.toolchain import Environment
from cubinet.build.tools import Command
from cubinet.core.errors import InputError
from cubinet.core.recipe import Recipe, Unit
from cubinet.graph.paths import sandbox_path

Languages = Callable[[Sequence[str]], dict[str, str]]
"""Gives the language of each extension under some `copts`."""
Readers = Callable[[job.Job], Iterator[Command]]
"""Gives a command for each way in which a job's source is preprocessed."""

# There may be tens of thousands of these, and asking the system of each would slow every scan.
_SURELY_FILES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc")

_summaries = memo.Memo[Summary](16)
_searches = memo.Memo[Search](64)


@dataclass(frozen=True, kw_only=True)
class Arguments(Environment):
    units: dict[str, Unit]
    """By their sources, in the order of the link."""
    scanned: dict[str, str]
    """The output for each source. That for a generated folder is a folder of numbered files."""
    paths: list[str]
    """The sources, and every header that they may include."""
    indexes: dict[str, str]
    """The index of each part and vendored tree, by its root."""
    output: str
    """The recipe of these units."""
    recipe: dict[str, Any] = field(default_factory=dict)
    """Its other fields."""
    listing: str = ""
    """For a generated folder, the output that lists its sources."""
    links: str = ""
    """A digest of the workspace's links. It is there to be part of the action's key."""


def scan(arguments: Arguments, languages: Languages, readers: Readers) -> None:
    inputs = {sandbox_path(path): path for path in arguments.paths}
    for file in inputs.values():
        if not file.endswith(_SURELY_FILES) and os.path.isdir(file):
            raise InputError(f"{file} is a folder; list its files with glob()")
    sources = [(unit, arguments.scanned[source]) for source, unit in arguments.units.items()]
    if arguments.listing:
        sources = _in_folder(*sources[0], list(inputs), languages)
        listed = [(unit.source, unit.language) for unit, _ in sources]
        Path(arguments.listing).write_text(json.dumps(listed))
    summaries = {root: _summary(index) for root, index in arguments.indexes.items()}
    declared, units = Declared(inputs, arguments.mounts), []
    for unit, output in sources:
        where = replace(_search(arguments, unit, readers), summaries=list(summaries.values()))
        try:
            scanned = _scan(unit, declared, where)
        except IsADirectoryError as error:
            raise InputError(f"{error.filename} is a folder; list its files with glob()") from None
        scanned.write(output)
        trees = {root: summaries[root].digest for root in unit.trees}
        units.append(replace(unit, trees=trees, **scanned.whole.unit_fields()))
    Path(arguments.output).write_text(Recipe(units, **arguments.recipe).dumps())


def _in_folder(
    folder: Unit, output: str, paths: list[str], languages: Languages
) -> list[tuple[Unit, str]]:
    known, units = languages(folder.copts), []
    for path in sorted(path for path in paths if path.startswith(f"{folder.source}/")):
        if (language := known.get(path.rpartition(".")[2])) == "":
            raise InputError(f"{path} is in `srcs`, but cubinet cannot compile such a file")
        if language:
            units.append(replace(folder, source=path, language=language))
    os.makedirs(output, exist_ok=True)
    return [(unit, f"{output}/{number}") for number, unit in enumerate(units)]


def _summary(index: str) -> Summary:
    return _summaries.get((index, memo.stamp(index)), lambda: Summary.read(index))


def _search(arguments: Arguments, unit: Unit, readers: Readers) -> Search:
    """Asks the compiler where it looks. One answer serves every gencode and variant."""
    toolchain, mounts, folders = arguments.toolchain, arguments.mounts, arguments.sdk_includes

    def ask() -> Search:
        every = job.JobArguments(
            toolchain=toolchain,
            mounts=mounts,
            sdk_includes=folders,
            # This toolkit may have no architecture that the unit supports.
            unit=replace(unit, supports=toolchain.archs),
            arch_defines=list(unit.arch_defines),
        )
        where = Search([])
        with job.enter(every, "scan") as work:
            for command in readers(work):
                search.add(where, work.sandbox, command)
        return where

    parts = tuple(memo.stamp(index) for index in arguments.indexes.values())
    return _searches.get(
        (parts, repr((toolchain, folders, replace(unit, source="", owner="")))), ask
    )


def _scan(unit: Unit, declared: Declared, where: Search) -> Scanned:
    reach = Reach(declared, where)
    ambient = reach.layout() if unit.has_device_code else None
    reach.add(unit.source)
    whole = reach.layout()
    if ambient and reach.assembled:
        assembler = Reach(declared, where)
        assembler.add_assembled(reach.assembled)
        ambient = assembler.layout()
    return Scanned(whole, ambient or whole)
