"""CudaHost: one source to an object that has no device code in it.

Arguments: those of `job`, and the output `object`. With device code, also `translation` (from
CudaFront), `stub` (of the highest gencode) and the output `log`, and `tree` need only hold the
ambient headers. Other sources print their warnings here.
"""

from __future__ import annotations

import os
import sys
import zlib
from pathlib import Path

from cubinet.compile import device, diagnostics, front, identity, job, launches, nvcc, stub
from cubinet.compile.mirror import WORK
from cubinet.core import action, folder
from cubinet.core.errors import CubinetError


def run(arguments: action.Arguments) -> None:
    with job.enter(arguments, "host") as work:
        plan = work.plan()
        log = _translate(work, plan) if work.unit.is_cuda else ""
        log += work.read_source(plan["host-compile"])
        work.mirror.take(nvcc.OBJECT, arguments["object"])
        # gcc names what else it writes after the object.
        work.mirror.refuse_by_products(_by_products(work, plan))
    if work.unit.has_device_code:
        Path(arguments["log"]).write_text(log, "utf-8")
    else:
        sys.stderr.write(diagnostics.merge({"host": log}))


def _translate(work: job.Job, plan: nvcc.Plan) -> str:
    """Writes the C++ for the host compiler, and the two files that it includes."""
    translation = front.translation(work, plan)
    if work.unit.host_only:
        log, text = front.translate(work, plan), translation.read_bytes()
    else:
        log, text = "", zlib.decompress(Path(work.arguments["translation"]).read_bytes())
    own = _stub(work)
    translation.write_bytes(launches.marked_translation(text))
    name = nvcc.option(plan["cudafe++"], "--stub_file_name")
    work.mirror.write(f"{WORK}/{name}", own and launches.marked_stub(own, text, work.module_id))
    symbol = identity.fatbin_symbol(work.module_id)
    name = nvcc.option(plan["cicc"], "--include_file_name")
    work.mirror.write(f"{WORK}/{name}", stub.fatbin_reference(own, symbol, work.module_id))
    return log


def _by_products(work: job.Job, plan: nvcc.Plan) -> list[str]:
    words = " ".join(word for _, command in plan.commands for word in command)
    names = os.listdir(work.mirror / WORK)
    return [name for name in names if name.startswith("host.") and name not in words]


def _stub(work: job.Job) -> str:
    if not work.unit.host_only:
        return Path(work.arguments["stub"]).read_text("utf-8")
    if names := stub.registered(device.compile_ptx(work, work.admitted[-1]).stub):
        raise CubinetError(
            f"{work.mirror.subject}: is listed in `host_only`, but has the device code "
            f"{min(names)}. Take it out of `host_only`"
        )
    return ""


if __name__ == "__main__":
    action.main(folder.for_each(run, only_cuda=False))
