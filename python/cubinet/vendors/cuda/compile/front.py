"""The host front end: from a CUDA source to the C++ that the host compiler gets."""

from __future__ import annotations

import re

from cubinet.build.job import Job
from cubinet.build.tools import option
from cubinet.vendors.cuda.compile import job, nvcc

# cudafe++ keeps each device function's body under `#if 0`. It writes every string on one line, so
# a line that starts with `#` is a directive.
_SKIPPED = re.compile(rb"\n#if 0\n(?:(?!#(?:if|el|endif))[^\n]*\n)*#endif(?=\n)")


def translate(work: Job, plan: nvcc.Plan) -> str:
    """Writes the file `translation(plan)`, and returns the warnings."""
    log = job.read_source(work, plan["host-preprocess"])
    return log + job.run_front_end(work, plan["cudafe++"])


def translation(plan: nvcc.Plan) -> str:
    return option(plan["cudafe++"], "--gen_c_file_name")


def without_device_code(text: bytes) -> bytes:
    """What the host compiler skips becomes blank lines, so a kernel's body is not in its key."""
    return _SKIPPED.sub(lambda match: b"\n" * match[0].count(b"\n"), text)
