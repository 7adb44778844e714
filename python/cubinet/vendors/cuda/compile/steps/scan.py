"""CudaScan."""

from __future__ import annotations

from collections.abc import Iterator

from cubinet.build.job import Job
from cubinet.build.scan import targets
from cubinet.build.tools import Command
from cubinet.vendors.cuda.compile import job
from cubinet.vendors.cuda.graph.languages import languages

Arguments = targets.Arguments


def run(arguments: Arguments) -> None:
    targets.scan(arguments, languages, _readers)


def _readers(work: Job) -> Iterator[Command]:
    for copts in [[], *(copts for _, copts in work.unit.gencode_copts)]:
        yield job.reader(work, copts)
