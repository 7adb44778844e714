"""CudaFront: the part of the host pass that needs no stub, and so runs beside the device passes.

Arguments: those of `job`, and the outputs `translation` (deflated C++) and `log`.
"""

from __future__ import annotations

import zlib
from pathlib import Path

from cubinet.compile import front, job
from cubinet.core import action, folder


def run(arguments: action.Arguments) -> None:
    with job.enter(arguments, "host") as work:
        plan = work.plan()
        log = front.translate(work, plan)
        text = front.without_device_code(front.translation(work, plan).read_bytes())
    Path(arguments["translation"]).write_bytes(zlib.compress(text, level=1))
    Path(arguments["log"]).write_text(log, "utf-8")


if __name__ == "__main__":
    action.main(folder.for_each(run))
