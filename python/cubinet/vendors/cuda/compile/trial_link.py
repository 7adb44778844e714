"""Finds out whether a module's entry points reach a launch that some image cannot serve."""

from __future__ import annotations

import json
import re
from pathlib import Path

from cubinet.build import tools
from cubinet.build.linker import MODULE, Files, Linker
from cubinet.build.symbols import Symbols
from cubinet.core.errors import CubinetError
from cubinet.core.recipe import Unit
from cubinet.vendors.cuda.compile import launches

_MOST_PROBLEMS = 5


def check_launches(
    link: Linker, command: tools.Command, hosts: dict[str, tuple[Unit, Files]], symbols: Symbols
) -> None:
    gaps = [
        (unit.source, launches.Gap(*fields))
        for unit, files in hosts.values()
        for fields in (json.loads(Path(files.gaps).read_bytes()) if files.gaps else ())
    ]

    def refuse(reached: list[str]) -> None:
        problems = list(launches.mark_problems(reached))
        for source, gap in gaps:
            if launches.is_needed(gap, reached, symbols.undefined):
                problems.append(f"in {source}, {gap.problem}")
        if problems:
            raise CubinetError(f"{link.sandbox.subject}: " + "\n".join(problems[:_MOST_PROBLEMS]))

    if gaps or any(map(launches.is_suspect, symbols.local)):
        # An undefined kernel would fail the trial link, with a message that names no gencode.
        refuse([])
        refuse(_reached(link, command, list(hosts)))


def _reached(link: Linker, command: tools.Command, hosts: list[str]) -> list[str]:
    """Links a copy in which registration keeps nothing alive, and lists its variables."""
    sandbox, toolchain = link.sandbox, link.arguments.toolchain
    for host in hosts:
        cut = f"--remove-relocations={launches.REGISTRATION_SECTION}"
        sandbox.run([toolchain.objcopy, cut, host, f"{host}.cut.o"])
        command = tools.replaced(command, host, [f"{host}.cut.o"])
    # The last of ld's flags for stripping wins, and this one keeps the symbols.
    sandbox.run([*command, "-fno-lto", "-Wl,--gc-sections,--strip-debug"])
    listing = sandbox.run([toolchain.nm, "--demangle", "--defined-only", MODULE])
    return re.findall(r"^\w+ [BbDdRrVvu] (.*)", listing, re.MULTILINE)
