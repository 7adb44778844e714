"""CudaLink: objects and fatbins to a module that needs no toolkit and shares no names.

Arguments: `toolchain`, `mounts`, `params`, `recipe` (its file), `objects` and `fatbins` (each in
the order of the recipe's units; "" for none), `images` (each gencode's PTX gencode), `output`, and
optionally `embeds` (each symbol's file), `libraries` (files) and `library_folders`,
and the output `deflated` (the module as wheels hold it).
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from cubinet.compile import device_link, embedding, flags, identity, mirror, params
from cubinet.compile.linker import MODULE, Linker
from cubinet.compile.mirror import WORK
from cubinet.compile.toolchain import Toolchain
from cubinet.core import action, deflated, keys
from cubinet.core.errors import CubinetError
from cubinet.core.recipe import Recipe

# Past this, 32-bit relocations overflow, and the linker's message does not say why.
_LARGEST_MODULE = 1 << 31


def run(arguments: action.Arguments) -> None:
    toolchain = Toolchain(**arguments["toolchain"])
    recipe = Recipe.loads(Path(arguments["recipe"]).read_bytes())
    values = arguments.get("params", {})
    subject = f"{recipe.units[0].owner} [{' '.join(['link', params.describe(values)]).strip()}]"
    _check_size(subject, recipe, arguments)
    with mirror.enter(arguments["mounts"], subject, toolchain.host_path) as work:
        linker = Linker(work, toolchain, recipe)
        _add_units(linker, arguments, values)
        for symbol, file in arguments.get("embeds", {}).items():
            path = work.link(f"{WORK}/embeds/{symbol}", file)
            linker.glue.append(embedding.embed(symbol, path, ".rodata"))
        for file in arguments.get("libraries", []):
            linker.libraries.append(f"-l:{os.path.basename(file)}")
            work.link(f"{WORK}/libraries/{os.path.basename(file)}", file)
        folders = [f"{WORK}/libraries", *arguments.get("library_folders", [])]
        linker.libraries += [f"-L{folder}" for folder in folders]
        linker.bind(keys.namespace(keys.variant_key(recipe.key, values)))
        sys.stderr.write(linker.run())
        work.take(MODULE, arguments["output"])
    if "deflated" in arguments:
        deflated.write(arguments["deflated"], {"module": arguments["output"]})


def _add_units(linker: Linker, arguments: action.Arguments, values: keys.Params) -> None:
    work, toolchain = linker.work, linker.toolchain
    relocatable = []
    for number, unit in enumerate(linker.recipe.units):
        if not arguments["objects"][number]:
            continue
        name = f"{WORK}/{number}/{os.path.basename(unit.source)}.o"
        host = work.link(name, arguments["objects"][number])
        if arguments["fatbins"][number]:
            symbol = identity.fatbin_symbol(identity.module_id(unit, values))
            fatbin = work.link(f"{WORK}/{number}.fatbin", arguments["fatbins"][number])
            if flags.relocatable(unit.copts):
                host = device_link.with_fatbin(work, toolchain, host, symbol, fatbin)
                relocatable.append(host)
            else:
                linker.glue.append(embedding.embed(symbol, fatbin, ".nv_fatbin"))
        linker.objects.append(host)
    if relocatable:
        linker.objects.append(device_link.link(work, toolchain, relocatable, arguments["images"]))
        linker.libraries.append("-lcudadevrt")


def _check_size(subject: str, recipe: Recipe, arguments: action.Arguments) -> None:
    parts = zip(recipe.units, arguments["objects"], arguments["fatbins"], strict=True)
    sizes = [(sum(os.path.getsize(f) for f in files if f), unit.source) for unit, *files in parts]
    if sum(size for size, _ in sizes) >= _LARGEST_MODULE:
        largest = ", ".join(f"{name} ({size >> 20} MiB)" for size, name in sorted(sizes)[:-6:-1])
        raise CubinetError(
            f"{subject}: the module would pass 2 GiB. Its largest parts: {largest}. Split the "
            'target, ask for fewer gencodes, or add "-Xfatbin -compress-all" to `copts`'
        )


if __name__ == "__main__":
    action.main(run)
