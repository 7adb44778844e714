"""CudaCubin: PTX to a cubin."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cubinet.build.job import enter
from cubinet.build.tools import option
from cubinet.vendors.cuda.compile import job, resources

_INFO = re.compile(r"^ptxas info .*\n(?:[ \t].*\n)*", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Arguments(job.CudaArguments):
    ptx: str
    gencode: str
    source_gencode: str
    cubin: str
    log: str


def run(arguments: Arguments) -> dict[str, Any] | None:
    """Returns what each function needs, for reports."""
    if arguments.unit.is_host:
        return None
    with enter(arguments, arguments.gencode) as work:
        plan = job.device_plan(work, arguments.gencode, arguments.source_gencode)
        sandbox = work.sandbox
        sandbox.link(option(plan["cicc"], "-o"), arguments.ptx)
        output = sandbox.run([*plan["ptxas"], "-v"])
        cubin = option(plan["ptxas"], "-o")
        nm = [arguments.toolchain.nm, "--no-sort", "--print-size", cubin]
        functions = resources.describe(output, sandbox.run(nm), sandbox.run([*nm, "--demangle"]))
        sandbox.take(cubin, arguments.cubin)
    if not {"-v", "--verbose"}.intersection(plan["ptxas"]):
        advice = "".join(info for info in _INFO.findall(output) if "Potential Performance" in info)
        output = _INFO.sub("", output) + advice
    Path(arguments.log).write_text(output, "utf-8")
    return {"functions": functions}
