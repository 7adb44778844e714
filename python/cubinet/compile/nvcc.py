"""Asks nvcc for the commands that it would run, so that it alone decides what a flag means."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from cubinet.compile import commands
from cubinet.compile.mirror import WORK, Mirror
from cubinet.compile.toolchain import Toolchain
from cubinet.core.errors import CubinetError
from cubinet.core.gencodes import Gencode

Command = list[str]

OBJECT = f"{WORK}/host.o"
_TOOLS = ("cudafe++", "cicc", "ptxas", "fatbinary", "nvlink")


@dataclass(frozen=True)
class Plan:
    commands: list[tuple[str, Command]]
    """Each with its step: a tool's name, `host-preprocess`, `device-preprocess`, `host-compile`
    or `host-link`."""
    warnings: str
    """nvcc's own."""

    def __getitem__(self, step: str) -> Command:
        """Of repeated steps, the last."""
        if not (found := [command for name, command in self.commands if name == step]):
            raise CubinetError(
                f"with these flags nvcc runs no {step} step; remove the flag that stops it early"
            )
        return found[-1]


def dry_run(
    mirror: Mirror, toolchain: Toolchain, arguments: list[str], images: Mapping[Gencode, Gencode]
) -> Plan:
    """`images` maps each image to its PTX."""
    command = [toolchain.nvcc, "--dryrun", "--keep", f"--keep-dir={WORK}", "-ccbin", toolchain.cxx]
    command += [f"-gencode=arch={ptx},code={image}" for image, ptx in images.items()]
    command += [f"-Xcompiler={flag}" for flag in toolchain.cxx_flags]
    steps, variables, warnings = [], {}, ""
    for line in mirror.run([*command, *arguments]).split("\n"):
        variable, assigns, value = line[3:].partition("=")
        if not line.startswith("#$ "):
            warnings += line and f"{line}\n"
        elif assigns and variable.isidentifier():
            variables[variable] = value
        elif not line.startswith("#$ rm "):
            words = _words(line[3:], mirror)
            words[0] = words[0].replace("$CICC_PATH", variables.get("CICC_PATH", ""))
            if words[0] in _TOOLS:
                words[0] = os.path.join(os.path.dirname(toolchain.nvcc), words[0])
            # The JIT records what installed tools read, and their own flags name system folders.
            if toolchain.hermetic:
                commands.check(words, mirror.subject)
            steps.append((_step(words, toolchain, mirror), words))
    # cicc finds libdevice through this.
    mirror.environment["NVVMIR_LIBRARY_DIR"] = variables.get("NVVMIR_LIBRARY_DIR", "")
    return Plan(steps, warnings)


def option(command: Command, name: str) -> str:
    """The word after `name`."""
    return command[command.index(name) + 1]


def replaced(command: Command, word: str, words: list[str]) -> Command:
    return [new for old in command for new in (words if old == word else [old])]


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
        if "-Wl,--start-group" in words:
            return "host-link"
        if "-c" in words:
            return "host-compile"
        if "-E" in words:
            device = any(word.startswith("-D__CUDA_ARCH__=") for word in words)
            return "device-preprocess" if device else "host-preprocess"
    raise CubinetError(
        f"{mirror.subject}: nvcc wants a step that cubinet does not know: {shlex.join(words)}\n"
        "Remove the flag that asks for it"
    )
