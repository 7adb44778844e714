"""CudaHost: one source to an object that has no device code in it."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from cubinet.build import diagnostics, identity
from cubinet.build.job import Job, enter
from cubinet.build.sandbox import WORK
from cubinet.build.scanned import Scanned
from cubinet.build.tools import option
from cubinet.core.errors import CubinetError
from cubinet.vendors.cuda.compile import device, front, job, launches, nvcc, stub


@dataclass(frozen=True, kw_only=True)
class Arguments(job.CudaArguments):
    sources: str
    """From the scan, or for a source with device code from CudaFront."""
    stub: str = ""
    object: str
    log: str = ""
    """Without it, the warnings are printed at once."""


def run(arguments: Arguments) -> None:
    with enter(arguments, "host", Scanned.read(arguments.sources).whole) as work:
        plan = job.plan(work)
        log = "" if work.unit.is_host else _complete(work, plan, arguments.stub)
        log += job.read_source(work, plan["host-compile"])
        work.sandbox.take(nvcc.OBJECT, arguments.object)
        # gcc names what else it writes after the object.
        work.sandbox.refuse_by_products(_by_products(work, plan))
    if arguments.log:
        Path(arguments.log).write_text(log, "utf-8")
    else:
        sys.stderr.write(diagnostics.merge({"host": log}))


def _complete(work: Job, plan: nvcc.Plan, stub_file: str) -> str:
    """Marks the launches in the C++, and writes the two files that it includes."""
    log = front.translate(work, plan) if work.unit.host_only else ""
    translation = Path(work.sandbox / front.translation(plan))
    text = translation.read_bytes()
    own = _no_stub(work) if work.unit.host_only else Path(stub_file).read_text("utf-8")
    marked = own
    # Only a link of ours reads the marks.
    if not work.arguments.toolchain.as_given:
        translation.write_bytes(launches.marked_translation(text))
        marked = own and launches.marked_stub(own, text, work.module_id)
    name = option(plan["cudafe++"], "--stub_file_name")
    work.sandbox.write(f"{WORK}/{name}", marked)
    symbol = identity.fatbin_symbol(work.module_id)
    name = option(plan["cicc"], "--include_file_name")
    work.sandbox.write(f"{WORK}/{name}", stub.fatbin_reference(own, symbol, work.module_id))
    return log


def _by_products(work: Job, plan: nvcc.Plan) -> list[str]:
    words = " ".join(word for _, command in plan.commands for word in command)
    names = os.listdir(work.sandbox / WORK)
    return [name for name in names if name.startswith("host.") and name not in words]


def _no_stub(work: Job) -> str:
    """Checks, by one device pass, that a source of `host_only` needs none."""
    if names := stub.registered(device.compile_ptx(work, job.admitted(work)[-1]).stub):
        raise CubinetError(
            f"{work.sandbox.subject}: is listed in `host_only`, but has the device code "
            f"{min(names)}. Take it out of `host_only`"
        )
    return ""
