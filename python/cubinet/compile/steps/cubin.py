"""CudaCubin: PTX to a cubin.

Arguments: those of `job` without `tree`, `gencode` (`sm_86`), `source_gencode` (`compute_80`),
`ptx`, and the outputs `cubin`, `log` and `resources` (for reports).
"""

from __future__ import annotations

import json
import re
from pathlib import Path

from cubinet.compile import job, nvcc, resources
from cubinet.core import action, folder
from cubinet.core.gencodes import Gencode

_INFO = re.compile(r"^ptxas info .*\n(?:[ \t].*\n)*", re.MULTILINE)


def run(arguments: action.Arguments) -> None:
    gencode = Gencode.from_name(arguments["gencode"])
    with job.enter(arguments, str(gencode)) as work:
        plan = work.device_plan(gencode, Gencode.from_name(arguments["source_gencode"]))
        work.mirror.link(nvcc.option(plan["cicc"], "-o"), arguments["ptx"])
        output = work.mirror.run([*plan["ptxas"], "-v"])
        cubin = nvcc.option(plan["ptxas"], "-o")
        nm = [work.toolchain.nm, "--no-sort", "--print-size", cubin]
        used = resources.describe(output, work.mirror.run(nm), work.mirror.run([*nm, "--demangle"]))
        work.mirror.take(cubin, arguments["cubin"])
    Path(arguments["resources"]).write_text(json.dumps(used))
    if not {"-v", "--verbose"}.intersection(plan["ptxas"]):
        advice = "".join(info for info in _INFO.findall(output) if "Potential Performance" in info)
        output = _INFO.sub("", output) + advice
    Path(arguments["log"]).write_text(output, "utf-8")


if __name__ == "__main__":
    action.main(folder.for_each(run))
