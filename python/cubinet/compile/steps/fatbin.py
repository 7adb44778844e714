"""CudaFatbin: joins a source's images into one fatbin for each set of gencodes.

Arguments: those of `job` without `tree`; `images` (each gencode's file); `sources` (each
gencode's PTX gencode); `fatbins` (each output's gencodes); `stubs` (by PTX gencode); `host_stub`;
and `logs` (by pass). This is where all passes meet, so it also shows their warnings.
"""

from __future__ import annotations

import re
from pathlib import Path

from cubinet.compile import diagnostics, job, stub
from cubinet.compile.mirror import WORK
from cubinet.core import action
from cubinet.core.errors import CubinetError
from cubinet.core.gencodes import Gencode

_IMAGE = re.compile(r"(--image3=kind=(elf|ptx),sm=(\w+),file=).*")


def run(arguments: action.Arguments) -> None:
    diagnostics.show(arguments["logs"])
    with job.enter(arguments, "fatbin") as work:
        _check_stubs(work.mirror.subject, arguments["host_stub"], arguments["stubs"])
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


def _check_stubs(subject: str, host_stub: str, stubs: dict[str, str]) -> None:
    """A kernel that the host object does not register links, loads, and launches nothing."""
    on_host = stub.registered(Path(host_stub).read_text("utf-8"))
    for gencode, path in stubs.items():
        if missing := stub.registered(Path(path).read_text("utf-8")) - on_host:
            raise CubinetError(
                f"{subject}: {min(missing)} is instantiated for {gencode} but not for the highest "
                "gencode, so the host could not launch it. Instantiate it for every gencode, and "
                "move `#if __CUDA_ARCH__` into its body"
            )


if __name__ == "__main__":
    action.main(run)
