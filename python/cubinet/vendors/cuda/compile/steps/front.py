"""CudaFront: the half of the host pass that needs no stub, and so runs beside the device passes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cubinet.build.job import enter
from cubinet.build.scanned import Layout, Scanned, content
from cubinet.vendors.cuda.compile import front, job


@dataclass(frozen=True, kw_only=True)
class Arguments(job.CudaArguments):
    sources: str
    translation: str
    """The output with all that the host compiler reads: the C++, and the ambient headers."""
    log: str


def run(arguments: Arguments) -> None:
    whole, ambient = Scanned.read(arguments.sources)
    if arguments.unit.is_host:
        # In a generated folder, a source of any language takes the way of CUDA sources.
        Scanned(whole, Layout()).write(arguments.translation)
        return
    with enter(arguments, "host", whole) as work:
        plan = job.plan(work)
        log, path = front.translate(work, plan), front.translation(plan)
        text = front.without_device_code(Path(work.sandbox / path).read_bytes())
    ambient.files[path] = content(text)
    Scanned(ambient, Layout()).write(arguments.translation)
    Path(arguments.log).write_text(log, "utf-8")
