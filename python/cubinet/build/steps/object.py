"""CudaHost for a wrapped build: runs the host compiler as the build's own command does."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from cubinet.build import job
from cubinet.build.sandbox import WORK
from cubinet.build.scanned import Scanned
from cubinet.build.tools import operand


@dataclass(frozen=True, kw_only=True)
class Arguments(job.JobArguments):
    sources: str
    object: str
    log: str


def run(arguments: Arguments) -> None:
    unit, toolchain, made = arguments.unit, arguments.toolchain, f"{WORK}/host.o"
    with job.enter(arguments, "host", Scanned.read(arguments.sources).whole) as work:
        command = [toolchain.cxx, *toolchain.cxx_flags, f"-frandom-seed={work.module_id}"]
        command += [*unit.copts, *(["-x", unit.language] if unit.language else [])]
        log, _ = work.read_source([*command, "-c", operand(unit.source), "-o", made])
        work.sandbox.take(made, arguments.object)
        work.sandbox.refuse_by_products(os.listdir(work.sandbox / WORK))
    Path(arguments.log).write_text(log, "utf-8")
