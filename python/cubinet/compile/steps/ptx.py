"""CudaPtx: one source to PTX for one gencode.

Arguments: those of `job`, `gencode` (`compute_90a`), and the outputs `ptx`, `stub`, `log` and
`facts` (from which reports suggest work to skip).
"""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path

from cubinet.compile import device, job, stub
from cubinet.core import action, folder
from cubinet.core.gencodes import Gencode


def run(arguments: action.Arguments) -> None:
    gencode = Gencode.from_name(arguments["gencode"])
    with job.enter(arguments, f"sm_{gencode.target}") as work:
        result = device.compile_ptx(work, gencode)
        work.mirror.take(result.ptx, arguments["ptx"])
    Path(arguments["stub"]).write_text(result.stub, "utf-8")
    Path(arguments["log"]).write_text(result.log, "utf-8")
    code = re.sub(rb"\n\.target \w+", b"", Path(arguments["ptx"]).read_bytes(), count=1)
    facts = {
        "format": 1,
        "registered": len(stub.registered(result.stub)),
        "code": hashlib.sha256(code).hexdigest(),
    }
    Path(arguments["facts"]).write_text(json.dumps(facts))


if __name__ == "__main__":
    action.main(folder.for_each(run))
