"""CudaFatbin: joins a source's images into one fatbin for each set of gencodes.

Arguments: those of `job` without `tree`; `images` (each gencode's file); `sources` (each
gencode's PTX gencode); `fatbins` (each output's gencodes); `stubs` (by PTX gencode); `host_stub`;
`logs` (by pass); and the output `gaps`, with what the link must check. This is where all passes
meet, so it also shows their warnings.
"""

from __future__ import annotations

import json
import re
from pathlib import Path

from cubinet.compile import diagnostics, job, launches
from cubinet.compile.mirror import WORK
from cubinet.core import action, folder
from cubinet.core.gencodes import Gencode

_IMAGE = re.compile(r"(--image3=kind=(elf|ptx),sm=(\w+),file=).*")


def run(arguments: action.Arguments) -> None:
    diagnostics.show(arguments["logs"])
    with job.enter(arguments, "fatbin") as work:
        _write_gaps(work)
        sources = arguments["sources"].items()
        plan = work.plan({Gencode.from_name(a): Gencode.from_name(b) for a, b in sources})
        command, images = [], {}
        for word in plan["fatbinary"]:
            if match := _IMAGE.fullmatch(word):
                name = f"{'sm' if match[2] == 'elf' else 'compute'}_{match[3]}"
                file = work.mirror.link(f"{WORK}/{name}", arguments["images"][name])
                images[name] = match[1] + file
            elif not word.startswith(("--create", "--embedded-fatbin")):
                command.append(word)
        for output, names in arguments["fatbins"].items():
            work.mirror.run([*command, f"--create={WORK}/fatbin", *map(images.__getitem__, names)])
            work.mirror.take(f"{WORK}/fatbin", output)


def _write_gaps(work: job.Job) -> None:
    arguments = work.arguments
    stubs = {gencode: Path(path).read_text("utf-8") for gencode, path in arguments["stubs"].items()}
    host_stub = Path(arguments["host_stub"]).read_text("utf-8")
    gaps = list(launches.gaps(host_stub, stubs, work.module_id))
    Path(arguments["gaps"]).write_text(json.dumps(gaps))


if __name__ == "__main__":
    action.main(folder.for_each(run))
