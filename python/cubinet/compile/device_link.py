"""The device link of relocatable device code."""

from __future__ import annotations

from collections.abc import Mapping

from cubinet.compile import embedding, nvcc
from cubinet.compile.mirror import WORK, Mirror
from cubinet.compile.toolchain import Toolchain
from cubinet.core.gencodes import Gencode

OBJECT = f"{WORK}/device-link.o"
SECTION = "__nv_relfatbin"
_INPUTS = f"{WORK}/inputs.o"


def with_fatbin(work: Mirror, toolchain: Toolchain, host: str, symbol: str, fatbin: str) -> str:
    """The object that `nvcc -dc` would have made: nvlink wants the fatbin inside it."""
    stem = host.removesuffix(".o")
    work.write(f"{stem}.fatbin.cc", embedding.embed(symbol, fatbin, SECTION))
    command = [toolchain.cxx, *toolchain.cxx_flags, "-r", "-nostdlib", "-fno-lto"]
    work.run([*command, "-o", f"{stem}.whole.o", host, f"{stem}.fatbin.cc"])
    return f"{stem}.whole.o"


def link(
    work: Mirror,
    toolchain: Toolchain,
    inputs: list[str],
    images: Mapping[Gencode, Gencode],
    flags: list[str],
) -> str:
    """Writes `OBJECT` from objects and archives, and returns the warnings."""
    arguments = ["--device-link", _INPUTS, "-o", OBJECT]
    plan = nvcc.dry_run(work, toolchain, [*flags, *arguments], images)
    commands = [command for step, command in plan.commands if step != "host-compile"]
    # A source's flags may name headers, which the link does not have and nvcc's own code needs not.
    commands.append(nvcc.dry_run(work, toolchain, arguments, images)["host-compile"])
    return "".join(work.run(nvcc.replaced(command, _INPUTS, inputs)) for command in commands)
