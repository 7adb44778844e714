"""CudaCheck: lists the kernels and variables in which a source's images differ.

All passes of a source meet here, so it also shows their warnings, each once.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path

from cubinet.build import diagnostics, identity
from cubinet.vendors.cuda.compile import job, launches
from cubinet.vendors.cuda.graph import gencodes


@dataclass(frozen=True, kw_only=True)
class Arguments(job.CudaArguments):
    stubs: dict[str, str] = field(default_factory=dict)
    """By PTX gencode."""
    logs: dict[str, str] = field(default_factory=dict)
    """By pass."""
    gaps: str = ""


def run(arguments: Arguments) -> None:
    if arguments.unit.is_host:
        return
    diagnostics.show(arguments.logs)
    stubs = {
        gencodes.cubin(gencodes.arch_of(gencode)): Path(path).read_text("utf-8")
        for gencode, path in arguments.stubs.items()
    }
    module_id = identity.module_id(arguments.unit, arguments.params)
    gaps = launches.gaps(stubs[max(stubs, key=gencodes.order)], stubs, module_id)
    Path(arguments.gaps).write_text(json.dumps(list(gaps)))
