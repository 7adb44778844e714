"""Places the fatbins in a module, after a device link where their code is relocatable."""

from __future__ import annotations

import os
import sys

from cubinet.build import embedding, identity, tools
from cubinet.build.linker import Files, Linker
from cubinet.build.sandbox import WORK, Sandbox
from cubinet.build.symbols import Symbols
from cubinet.build.toolchain import Toolchain
from cubinet.core.recipe import Unit
from cubinet.vendors.cuda.compile import flags, nvcc

_OBJECT = f"{WORK}/device-link.o"
_INPUTS = f"{WORK}/inputs.o"
_RELOCATABLE = "__nv_relfatbin"


def add_fatbins(link: Linker, hosts: dict[str, tuple[Unit, Files]], symbols: Symbols) -> None:
    relocatable = []
    for host, (unit, files) in hosts.items():
        if not files.fatbin:
            continue
        module_id = identity.module_id(unit, link.arguments.params)
        fatbin = link.sandbox.link(f"{os.path.dirname(host)}.fatbin", files.fatbin)
        place = section(module_id, symbols)
        link.glue.append(embedding.embed(identity.fatbin_symbol(module_id), fatbin, place))
        if place == _RELOCATABLE:
            toolchain = link.arguments.toolchain
            relocatable.append(with_fatbin(link.sandbox, toolchain, host, link.glue[-1]))
    if relocatable or link.archives:
        _link(link, relocatable + link.archives)


def section(module_id: str, symbols: Symbols) -> str:
    """Where a unit's fatbin belongs, given the symbols of its host object."""
    awaits_link = f"__cudaRegisterLinkedBinary{module_id}" in symbols.undefined
    return _RELOCATABLE if awaits_link else ".nv_fatbin"


def with_fatbin(sandbox: Sandbox, toolchain: Toolchain, host: str, embedded: str) -> str:
    """The object that nvcc would have made, with the fatbin inside it, where nvlink wants it."""
    stem = host.removesuffix(".o")
    sandbox.write(f"{stem}.fatbin.cc", embedded)
    command = [toolchain.cxx, *toolchain.cxx_flags, "-r", "-nostdlib", "-fno-lto"]
    sandbox.run([*command, "-o", f"{stem}.whole.o", host, f"{stem}.fatbin.cc"])
    return f"{stem}.whole.o"


def _link(link: Linker, inputs: list[str]) -> None:
    sandbox, toolchain, images = link.sandbox, link.arguments.toolchain, link.arguments.made_from
    words = ["--device-link", _INPUTS, "-o", _OBJECT]
    plan = nvcc.dry_run(sandbox, toolchain, flags.for_link(link.recipe.units) + words, images)
    commands = [command for step, command in plan.commands if step != "host-compile"]
    # A source's flags may name headers, which the link does not have and nvcc's own code needs not.
    commands.append(nvcc.dry_run(sandbox, toolchain, words, images)["host-compile"])
    for command in commands:
        sys.stderr.write(sandbox.run(tools.replaced(command, _INPUTS, inputs)))
    link.objects.append(_OBJECT)
