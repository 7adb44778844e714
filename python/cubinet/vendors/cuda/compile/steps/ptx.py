"""CudaPtx: one source to PTX for one gencode."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cubinet.build.job import enter
from cubinet.build.scanned import Scanned
from cubinet.vendors.cuda.compile import device, stub
from cubinet.vendors.cuda.compile.job import CudaArguments
from cubinet.vendors.cuda.graph import gencodes


@dataclass(frozen=True, kw_only=True)
class Arguments(CudaArguments):
    sources: str
    gencode: str
    ptx: str
    stub: str
    log: str


def run(arguments: Arguments) -> dict[str, Any] | None:
    """Returns the facts from which reports suggest work to skip."""
    if arguments.unit.is_host:
        return None
    what = gencodes.cubin(gencodes.arch_of(arguments.gencode))
    with enter(arguments, what, Scanned.read(arguments.sources).whole) as work:
        result = device.compile_ptx(work, arguments.gencode)
        work.sandbox.take(result.ptx, arguments.ptx)
    Path(arguments.stub).write_text(result.stub, "utf-8")
    Path(arguments.log).write_text(result.log, "utf-8")
    code = re.sub(rb"\n\.target \w+", b"", Path(arguments.ptx).read_bytes(), count=1)
    registered = len(stub.registered(result.stub))
    return {"facts": [{"registered": registered, "code": hashlib.sha256(code).hexdigest()}]}
