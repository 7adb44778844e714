"""CudaCubin: PTX to a cubin.

Arguments: those of `job` without `tree`, `gencode` (`sm_86`), `source_gencode` (`compute_80`),
`ptx`, and the outputs `cubin`, `log` and `resources` (what `ptxas -v` says).
"""

from __future__ import annotations

import re
from pathlib import Path

from cubinet.compile import job, nvcc
from cubinet.core import action
from cubinet.core.gencodes import Gencode

_INFO = re.compile(r"^ptxas info .*\n(?:[ \t].*\n)*", re.MULTILINE)


def run(arguments: action.Arguments) -> None:
    gencode = Gencode.from_name(arguments["gencode"])
    with job.enter(arguments, str(gencode)) as work:
        plan = work.plan({gencode: Gencode.from_name(arguments["source_gencode"])})
        work.mirror.link(nvcc.option(plan["cicc"], "-o"), arguments["ptx"])
        output = work.mirror.run([*plan["ptxas"], "-v"])
        work.mirror.take(nvcc.option(plan["ptxas"], "-o"), arguments["cubin"])
    # Its own timing would make the output differ from run to run.
    facts = "".join(info for info in _INFO.findall(output) if "Compile time" not in info)
    Path(arguments["resources"]).write_text(facts, "utf-8")
    advice = "".join(info for info in _INFO.findall(output) if "Potential Performance" in info)
    Path(arguments["log"]).write_text(_INFO.sub("", output) + advice, "utf-8")


if __name__ == "__main__":
    action.main(run)
