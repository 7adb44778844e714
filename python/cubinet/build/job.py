"""One unit, in one variant, set up in a sandbox: what the steps for a single source share."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import ClassVar

from cubinet import bindings
from cubinet.build import identity, installed, params, reads, sandbox
from cubinet.build.scanned import Layout
from cubinet.build.toolchain import Environment
from cubinet.build.tools import Command
from cubinet.core.errors import InputError
from cubinet.core.keys import Value
from cubinet.core.recipe import Unit

_GENERATED = "_cubinet/include"


@dataclass(frozen=True, kw_only=True)
class JobArguments(Environment):
    TYPES: ClassVar[dict[str, tuple[str, str]]] = {}
    """The vendor's type for a parameter's value, such as `f16`, and the header that has it."""

    unit: Unit
    params: dict[str, Value] = field(default_factory=dict)
    arch_defines: list[str] = field(default_factory=list)
    """Those of the unit's that hold in this build."""


@dataclass(frozen=True)
class Job:
    arguments: JobArguments
    sandbox: sandbox.Sandbox

    @property
    def unit(self) -> Unit:
        return self.arguments.unit

    @property
    def module_id(self) -> str:
        return identity.module_id(self.unit, self.arguments.params)

    def define_flags(self) -> list[str]:
        unit = self.unit
        stated = set(map(_macro, unit.defines))
        own = bindings.of(unit).defines if unit.binding else ()
        own = tuple(define for define in own if _macro(define) not in stated)
        return [f"-D{d}" for d in [*own, *unit.defines, *sorted(self.arguments.arch_defines)]]

    def include_flags(self) -> list[str]:
        unit = self.unit
        return [
            *(f"-iquote{folder}" for folder in unit.quote_includes),
            *(f"-I{folder}" for folder in [_GENERATED, *unit.includes]),
            *(f"-isystem{at}" for at in [*unit.system_includes, *self.arguments.sdk_includes]),
        ]

    def read_source(self, command: Command) -> tuple[str, list[str]]:
        """Runs a compiler on the user's files. Gives what it printed, and the files it read."""
        output, paths = reads.of_compile(self.sandbox, command)
        reads.account_for(self.arguments, self.sandbox, paths)
        return output, paths


@contextmanager
def enter(arguments: JobArguments, what: str, sources: Layout | None = None) -> Iterator[Job]:
    """`what` is the gencode or pass that errors name."""
    unit, values = arguments.unit, arguments.params
    _check_arch_defines(unit)
    subject = f"{unit.source} [{f'{what} {params.describe(values)}'.strip()}]"
    with sandbox.enter(arguments.mounts, subject, arguments.toolchain.host_path) as folder:
        folder.environment |= arguments.toolchain.variables
        if sources:
            folder.lay_out(sources)
            for name, text in bindings.of(unit).files.items() if unit.binding else ():
                folder.write(f"{_GENERATED}/{name}", text)
            if unit.parametric:
                header = params.header(values, unit.types, arguments.TYPES)
                folder.write(f"{_GENERATED}/cubinet/params.h", header)
        yield Job(arguments, folder)
    installed.check(arguments.installed, subject)


def _macro(define: str) -> str:
    return re.split(r"[=(]", define)[0]


def _check_arch_defines(unit: Unit) -> None:
    """A wheel for both gencodes would get one value, and the JIT for either its own."""
    first: dict[str, str] = {}
    for define in sorted(unit.arch_defines):
        if (other := first.setdefault(_macro(define), define)) != define:
            raise InputError(
                f"the `arch_defines` of {unit.owner} have both {other} and {define}, and a source "
                "gets one value for all its gencodes. Keep one, or choose by `__CUDA_ARCH__` "
                "within the kernel"
            )
