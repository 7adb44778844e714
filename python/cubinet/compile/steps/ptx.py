"""CudaPtx: one source to PTX for one gencode.

Arguments: those of `job`, `gencode` (`compute_90a`), and the outputs `ptx`, `stub` and `log`.
"""

from __future__ import annotations

from pathlib import Path

from cubinet.compile import device, job
from cubinet.core import action
from cubinet.core.gencodes import Gencode


def run(arguments: action.Arguments) -> None:
    gencode = Gencode.from_name(arguments["gencode"])
    with job.enter(arguments, f"sm_{gencode.target}") as work:
        result = device.compile_ptx(work, gencode)
        work.mirror.take(result.ptx, arguments["ptx"])
    Path(arguments["stub"]).write_text(result.stub, "utf-8")
    Path(arguments["log"]).write_text(result.log, "utf-8")


if __name__ == "__main__":
    action.main(run)
