"""CudaLink: objects and fatbins to a module that needs no toolkit and shares no names.

Arguments: `toolchain`, `mounts`, `params`, `recipe` (its file), `units` (in the recipe's order,
each with its `object`, `fatbin` and `gaps`, where it has them, and for a generated folder `each`),
`images` (each gencode's PTX gencode) and `output`. Optionally `embeds` and `archives` (files, by
name), `libraries` (files), `library_folders`, and the outputs `deflated` (the module as wheels hold
it) and `reads`.
"""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from cubinet.compile import (
    device_link,
    embedding,
    flags,
    identity,
    launches,
    mirror,
    nvcc,
    params,
    reads,
)
from cubinet.compile.linker import MODULE, Linker
from cubinet.compile.mirror import WORK
from cubinet.compile.symbols import Symbols
from cubinet.compile.toolchain import Toolchain
from cubinet.core import action, deflated, folder, keys
from cubinet.core.errors import CubinetError
from cubinet.core.gencodes import Gencode
from cubinet.core.recipe import Recipe, Unit

# Past this, 32-bit relocations overflow, and the linker's message does not say why.
_LARGEST_MODULE = 1 << 31
_MOST_PROBLEMS = 5
_CCCL_NAMESPACE = re.compile(r"(CUB|THRUST|_V)_\d+_SM_?\d")


class _Compiled(NamedTuple):
    unit: Unit
    host: str
    fatbin: str
    gaps: list[launches.Gap]


def run(arguments: action.Arguments) -> None:
    toolchain = Toolchain(**arguments["toolchain"])
    recipe = Recipe.loads(Path(arguments["recipe"]).read_bytes())
    values = arguments.get("params", {})
    subject = f"{recipe.units[0].owner} [{' '.join(['link', params.describe(values)]).strip()}]"
    compiled = _compiled(recipe, arguments)
    _check_size(subject, compiled)
    with mirror.enter(arguments["mounts"], subject, toolchain.host_path) as work:
        linker = Linker(work, toolchain, recipe)
        linker.objects += [_add_object(linker, *item) for item in enumerate(compiled)]
        hosts = dict(zip(linker.objects, compiled, strict=True))
        symbols = linker.symbols(*hosts) if hosts else Symbols.parse("")
        archives = _add_files(linker, arguments)
        _add_fatbins(linker, hosts, symbols, archives, arguments)
        archived = linker.symbols("--extern-only", *archives) if archives else Symbols.parse("")
        linker.bind(keys.namespace(keys.variant_key(recipe.key, values)), symbols, archived)
        command = linker.command()
        if any(item.gaps for item in compiled) or any(map(launches.is_suspect, symbols.local)):
            _check_launches(linker, command, hosts, symbols)
        warnings, paths = linker.run(command)
        sys.stderr.write(warnings)
        work.take(MODULE, arguments["output"])
    if "reads" in arguments:
        # No byte of a shared library enters the module, and some have gigabytes.
        reads.record(arguments["reads"], [p for p in paths if not re.search(r"\.so[.\d]*$", p)])
    if "deflated" in arguments:
        deflated.write(arguments["deflated"], {"module": arguments["output"]})


def _compiled(recipe: Recipe, arguments: action.Arguments) -> list[_Compiled]:
    """Without the units that are for other gencodes."""
    listed = (files for item in arguments["units"] for files in folder.expanded(item))
    compiled = []
    for unit, files in zip(recipe.units, listed, strict=True):
        if "object" in files:
            fatbin = files["fatbin"] if unit.has_device_code else ""
            gaps = json.loads(Path(files["gaps"]).read_bytes()) if fatbin else []
            compiled.append(
                _Compiled(unit, files["object"], fatbin, [launches.Gap(*g) for g in gaps])
            )
    return compiled


def _add_object(linker: Linker, number: int, item: _Compiled) -> str:
    """A source of `arch_srcs` gets its own copy of CUB's and Thrust's inline functions.

    Under nvcc their namespace tells its gencodes apart. Here the linker could otherwise give
    another source this one's copy, whose kernels lack that source's images.
    """
    work = linker.work
    name = f"{WORK}/{number}/{os.path.basename(item.unit.source)}.o"
    host = work.link(name, item.host)
    if not (item.unit.only_for and item.fatbin):
        return host
    if not (shared := list(filter(_CCCL_NAMESPACE.search, linker.symbols(host).merged))):
        return host
    work.write(f"{host}.names", "".join(f"{symbol} {symbol}.{number}\n" for symbol in shared))
    work.run([linker.toolchain.objcopy, f"--redefine-syms={host}.names", host, f"{host}.own.o"])
    return f"{host}.own.o"


def _add_files(linker: Linker, arguments: action.Arguments) -> list[str]:
    """Adds the embedded files and the libraries. Returns the static ones."""
    work = linker.work
    for symbol, file in sorted(arguments.get("embeds", {}).items()):
        path = work.link(f"{WORK}/embeds/{symbol}", file)
        linker.glue.append(embedding.embed(symbol, path, ".rodata"))
    files = arguments.get("archives", {})
    archives = [work.link(f"{WORK}/libraries/{n}", files[n]) for n, _ in linker.recipe.archives]
    linker.libraries += archives
    for file in arguments.get("libraries", []):
        linker.libraries.append(f"-l:{os.path.basename(file)}")
        work.link(f"{WORK}/libraries/{os.path.basename(file)}", file)
    folders = [f"{WORK}/libraries", *arguments.get("library_folders", [])]
    linker.libraries += [f"-L{folder}" for folder in folders]
    return archives


def _add_fatbins(
    linker: Linker,
    hosts: dict[str, _Compiled],
    symbols: Symbols,
    archives: list[str],
    arguments: action.Arguments,
) -> None:
    work, toolchain = linker.work, linker.toolchain
    relocatable = []
    for host, item in hosts.items():
        if not item.fatbin:
            continue
        module_id = identity.module_id(item.unit, arguments.get("params", {}))
        symbol = identity.fatbin_symbol(module_id)
        fatbin = work.link(f"{os.path.dirname(host)}.fatbin", item.fatbin)
        section = ".nv_fatbin"
        if f"__cudaRegisterLinkedBinary{module_id}" in symbols.undefined:
            relocatable.append(device_link.with_fatbin(work, toolchain, host, symbol, fatbin))
            section = device_link.SECTION
        linker.glue.append(embedding.embed(symbol, fatbin, section))
    if relocatable or archives:
        pairs = arguments["images"].items()
        images = {Gencode.from_name(image): Gencode.from_name(ptx) for image, ptx in pairs}
        options = flags.for_link(linker.recipe.units)
        sys.stderr.write(device_link.link(work, toolchain, relocatable + archives, images, options))
        linker.objects.append(device_link.OBJECT)


def _check_launches(
    linker: Linker, command: nvcc.Command, hosts: dict[str, _Compiled], symbols: Symbols
) -> None:
    def refuse(reached: list[str]) -> None:
        problems = list(launches.mark_problems(reached))
        for item in hosts.values():
            needed = (g for g in item.gaps if launches.is_needed(g, reached, symbols.undefined))
            problems += [f"in {item.unit.source}, {gap.problem}" for gap in needed]
        if problems:
            raise CubinetError(f"{linker.work.subject}: " + "\n".join(problems[:_MOST_PROBLEMS]))

    # An undefined kernel would fail the trial link, with a message that names no gencode.
    refuse([])
    refuse(_reached(linker, command, list(hosts)))


def _reached(linker: Linker, command: nvcc.Command, hosts: list[str]) -> list[str]:
    """Links a copy in which registration keeps nothing alive, and lists its variables."""
    work, toolchain = linker.work, linker.toolchain
    for host in hosts:
        cut = f"--remove-relocations={launches.REGISTRATION_SECTION}"
        work.run([toolchain.objcopy, cut, host, f"{host}.cut.o"])
        command = nvcc.replaced(command, host, [f"{host}.cut.o"])
    # The last of ld's flags for stripping wins, and this one keeps the symbols.
    work.run([*command, "-fno-lto", "-Wl,--gc-sections,--strip-debug"])
    listing = work.run([toolchain.nm, "--demangle", "--defined-only", MODULE])
    return re.findall(r"^\w+ [BbDdRrVvu] (.*)", listing, re.MULTILINE)


def _check_size(subject: str, compiled: list[_Compiled]) -> None:
    sizes = [
        (sum(os.path.getsize(file) for file in (item.host, item.fatbin) if file), item.unit.source)
        for item in compiled
    ]
    if sum(size for size, _ in sizes) >= _LARGEST_MODULE:
        largest = ", ".join(f"{name} ({size >> 20} MiB)" for size, name in sorted(sizes)[:-6:-1])
        raise CubinetError(
            f"{subject}: the module would pass 2 GiB. Its largest parts: {largest}. Split the "
            'target, ask for fewer gencodes, or add "-Xfatbin -compress-all" to `copts`'
        )


if __name__ == "__main__":
    action.main(run)
