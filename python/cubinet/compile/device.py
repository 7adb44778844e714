"""The device front end: from a source to one PTX file and its stub."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cubinet.compile import nvcc, stub
from cubinet.compile.job import Job
from cubinet.core.gencodes import Gencode


@dataclass(frozen=True)
class Result:
    ptx: str
    """Its path in the mirror."""
    stub: str
    log: str


def compile_ptx(job: Job, gencode: Gencode) -> Result:
    plan = job.device_plan(gencode, gencode)
    log = plan.warnings + job.read_source(plan["device-preprocess"])
    log += job.mirror.run(plan["cicc"])
    text = Path(job.mirror / nvcc.option(plan["cicc"], "--stub_file_name")).read_text("utf-8")
    ptx = nvcc.option(plan["cicc"], "-o")
    return Result(ptx, stub.normalize(text, Path(job.mirror / ptx).read_text("latin-1")), log)
