"""Asks nvcc for the commands that it would run, so that any flag and toolkit works."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from cubinet.compile.mirror import WORK, Mirror
from cubinet.compile.toolchain import Toolchain
from cubinet.core.errors import CubinetError
from cubinet.core.gencodes import Gencode

Command = list[str]

OBJECT = f"{WORK}/host.o"
_TOOLS = ("cudafe++", "cicc", "ptxas", "fatbinary")


@dataclass(frozen=True)
class Plan:
    commands: dict[str, Command]
    """By step: a tool's name, `host-preprocess`, `device-preprocess` or `host-compile`."""
    variables: dict[str, str]

    def __getitem__(self, step: str) -> Command:
        if step not in self.commands:
            raise CubinetError(f"with these flags nvcc runs no {step} step; remove the odd flag")
        return self.commands[step]


def dry_run(
    mirror: Mirror,
    toolchain: Toolchain,
    source: str,
    flags: list[str],
    images: Mapping[Gencode, Gencode],
) -> Plan:
    """`images` maps each image to its PTX. Of repeated steps, the plan has the last."""
    command = [toolchain.nvcc, "--dryrun", "--keep", f"--keep-dir={WORK}", "-ccbin", toolchain.cxx]
    command += [f"-gencode=arch={ptx},code={image}" for image, ptx in images.items()]
    command += [f"-Xcompiler={flag}" for flag in toolchain.cxx_flags]
    # A leading ./ would show in diagnostics, but a leading - would make the name a flag.
    name = f"./{source}" if source.startswith("-") else source
    plan = Plan({}, {})
    for line in mirror.run([*command, *flags, "-c", name, "-o", OBJECT]).splitlines():
        if not line.startswith("#$ "):
            continue
        variable, assigns, value = line[3:].partition("=")
        if assigns and variable.isidentifier():
            plan.variables[variable] = value
        else:
            words = _words(line[3:], mirror)
            words[0] = words[0].replace("$CICC_PATH", plan.variables.get("CICC_PATH", ""))
            if words[0] in _TOOLS:
                words[0] = os.path.join(os.path.dirname(toolchain.nvcc), words[0])
            plan.commands[_step(words, toolchain, mirror)] = words
    # cicc finds libdevice through this.
    mirror.environment["NVVMIR_LIBRARY_DIR"] = plan.variables.get("NVVMIR_LIBRARY_DIR", "")
    return plan


def option(command: Command, name: str) -> str:
    """The word after `name`."""
    return command[command.index(name) + 1]


def _words(line: str, mirror: Mirror) -> Command:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise CubinetError(
            f"{mirror.subject}: a flag has an unbalanced quote ({error}); nvcc would run: {line}"
        ) from None


def _step(words: Command, toolchain: Toolchain, mirror: Mirror) -> str:
    tool = os.path.basename(words[0])
    if tool in _TOOLS:
        return tool
    if tool == os.path.basename(toolchain.cxx):
        if "-c" in words:
            return "host-compile"
        if "-E" in words:
            device = any(word.startswith("-D__CUDA_ARCH__=") for word in words)
            return "device-preprocess" if device else "host-preprocess"
    raise CubinetError(
        f"{mirror.subject}: nvcc wants a step that cubinet does not know: {shlex.join(words)}\n"
        "Remove the flag that asks for it"
    )
