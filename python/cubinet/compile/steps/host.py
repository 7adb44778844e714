"""CudaHost: one source to an object that has no device code in it.

Arguments: those of `job`, and the output `object`. With device code, also `translation` (from
CudaFront), `stub` (of the highest gencode) and the output `log`, and `tree` need only hold the
ambient headers. Other sources print their warnings here.
"""

from __future__ import annotations

import sys
import zlib
from pathlib import Path

from cubinet.compile import device, diagnostics, flags, front, identity, job, nvcc, stub
from cubinet.compile.mirror import WORK
from cubinet.core import action
from cubinet.core.errors import CubinetError


def run(arguments: action.Arguments) -> None:
    with job.enter(arguments, "host") as work:
        plan, log = work.plan(), ""
        if work.unit.is_cuda:
            log = _translate(work, plan)
            name = nvcc.option(plan["cudafe++"], "--stub_file_name")
            symbol = identity.fatbin_symbol(work.module_id)
            work.mirror.write(f"{WORK}/{name}", _stub(work))
            fatbin = nvcc.option(plan["cicc"], "--include_file_name")
            relocatable_id = work.module_id if flags.relocatable(work.unit.copts) else None
            work.mirror.write(f"{WORK}/{fatbin}", stub.fatbin_reference(symbol, relocatable_id))
        log += work.read_source(plan["host-compile"])
        work.mirror.take(nvcc.OBJECT, arguments["object"])
    if work.unit.has_device_code:
        Path(arguments["log"]).write_text(log, "utf-8")
    else:
        sys.stderr.write(diagnostics.merge({"host": log}))


def _translate(work: job.Job, plan: nvcc.Plan) -> str:
    if work.unit.host_only:
        return front.translate(work, plan)
    text = zlib.decompress(Path(work.arguments["translation"]).read_bytes())
    front.translation(work, plan).write_bytes(text)
    return ""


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
    action.main(run)
