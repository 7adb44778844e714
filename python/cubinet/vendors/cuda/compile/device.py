"""The device front end: from a source to one PTX file and its stub."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from cubinet.build.job import Job
from cubinet.build.tools import option
from cubinet.vendors.cuda.compile import job, stub


class Result(NamedTuple):
    ptx: str
    """Its path in the sandbox."""
    stub: str
    log: str


def compile_ptx(work: Job, gencode: str) -> Result:
    plan = job.device_plan(work, gencode, gencode)
    log = plan.warnings + job.read_source(work, plan["device-preprocess"])
    log += job.run_front_end(work, plan["cicc"])
    text = Path(work.sandbox / option(plan["cicc"], "--stub_file_name")).read_text("utf-8")
    ptx = option(plan["cicc"], "-o")
    return Result(ptx, stub.normalize(text, Path(work.sandbox / ptx).read_text("latin-1")), log)
