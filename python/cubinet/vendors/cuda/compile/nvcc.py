"""Asks nvcc for the commands that it would run, so that it alone decides what a flag means."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cubinet.build import commands, memo
from cubinet.build.sandbox import WORK, Sandbox
from cubinet.build.toolchain import Toolchain
from cubinet.build.tools import Command, operand
from cubinet.core.errors import CubinetError
from cubinet.vendors.cuda.graph import gencodes

OBJECT = f"{WORK}/host.o"
_TOOLS = ("cudafe++", "cicc", "ptxas", "fatbinary", "nvlink")
_TEXTS = r"--(cicc-)?cmdline|--ident|--orig_src_\w+|--host-ccbin"
# nvcc is asked about a source of this name, so that one answer serves all with the same flags.
_STEM = "cubinet_any_source"
_SOURCE = f"cubinet_any_folder/{_STEM}.cu"


@dataclass(frozen=True)
class Plan:
    commands: list[tuple[str, Command]]
    """Each with its step: a tool's name, `host-preprocess`, `device-preprocess`, `host-compile`
    or `host-link`."""
    warnings: str
    """nvcc's own."""
    libdevice: str

    def __getitem__(self, step: str) -> Command:
        """Of repeated steps, the last."""
        if not (found := [command for name, command in self.commands if name == step]):
            raise CubinetError(
                f"with these flags nvcc runs no {step} step; remove the flag that stops it early"
            )
        return found[-1]


class Image(NamedTuple):
    gencode: str
    """Empty if it is neither a cubin nor PTX."""
    flag: str
    """Up to the file."""
    file: str


def image(word: str) -> Image | None:
    """The one that a word of fatbinary's command names, if any."""
    if not (match := re.fullmatch(r"(--image3=kind=(\w+),sm=(\w+),file=)(.*)", word)):
        return None
    name = {"elf": gencodes.cubin, "ptx": gencodes.ptx}.get(match[2])
    return Image(name(match[3]) if name else "", match[1], match[4])


_plans = memo.Memo[Plan](256)


def dry_run(
    sandbox: Sandbox, toolchain: Toolchain, arguments: list[str], images: Mapping[str, str]
) -> Plan:
    """`images` maps each gencode to that of its PTX. The caller must not change the commands."""
    programs = [memo.stamp(sandbox / path) for path in (toolchain.compiler, toolchain.cxx)]
    key = repr((programs, toolchain, arguments, images))
    plan = _plans.get(key, lambda: _ask(sandbox, toolchain, arguments, images))
    # cicc finds libdevice through this.
    sandbox.environment["NVVMIR_LIBRARY_DIR"] = plan.libdevice
    return plan


def dry_compile(
    sandbox: Sandbox, toolchain: Toolchain, flags: list[str], source: str, images: Mapping[str, str]
) -> Plan:
    """Like `dry_run`, with commands of the caller's own that compile `source` to `OBJECT`."""
    plan = dry_run(sandbox, toolchain, [*flags, "-c", _SOURCE, "-o", OBJECT], images)
    stem = os.path.splitext(os.path.basename(source))[0]
    path = operand(source)

    def named(word: str) -> str:
        if _STEM not in word:
            return word
        return path.join(piece.replace(_STEM, stem) for piece in word.split(_SOURCE))

    own = [(step, list(map(named, command))) for step, command in plan.commands]
    return Plan(own, plan.warnings, plan.libdevice)


def _ask(
    sandbox: Sandbox, toolchain: Toolchain, arguments: list[str], images: Mapping[str, str]
) -> Plan:
    nvcc = toolchain.compiler
    command = [nvcc, "--dryrun", "--keep", f"--keep-dir={WORK}", "-ccbin", toolchain.cxx]
    command += [f"-gencode=arch={ptx},code={image}" for image, ptx in images.items()]
    command += [f"-Xcompiler={flag}" for flag in toolchain.cxx_flags]
    steps, variables, warnings = [], {}, ""
    for line in sandbox.run([*command, *arguments]).split("\n"):
        variable, assigns, value = line[3:].partition("=")
        if not line.startswith("#$ "):
            warnings += line and f"{line}\n"
        elif assigns and variable.isidentifier():
            variables[variable] = value
        elif not line.startswith("#$ rm "):
            words = _words(line[3:], sandbox)
            words[0] = words[0].replace("$CICC_PATH", variables.get("CICC_PATH", ""))
            if words[0] in _TOOLS:
                words[0] = os.path.join(os.path.dirname(nvcc), words[0])
            # The JIT records what installed tools read, and their own flags name system folders.
            if toolchain.hermetic:
                commands.check(words, sandbox.subject, _TEXTS)
            steps.append((_step(words, toolchain, sandbox), words))
    return Plan(steps, warnings, variables.get("NVVMIR_LIBRARY_DIR", ""))


def _words(line: str, sandbox: Sandbox) -> Command:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise CubinetError(
            f"{sandbox.subject}: a flag has an unbalanced quote ({error}); nvcc would run: {line}"
        ) from None


def _step(words: Command, toolchain: Toolchain, sandbox: Sandbox) -> str:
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
        f"{sandbox.subject}: nvcc wants a step that cubinet does not know: {shlex.join(words)}\n"
        "Remove the flag that asks for it"
    )
