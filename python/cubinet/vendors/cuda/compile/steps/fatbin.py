"""CudaFatbin: joins some of a source's images. Given `gaps`, it also does the work of CudaCheck."""

from __future__ import annotations

import re
from dataclasses import dataclass

from cubinet.build.job import enter
from cubinet.build.sandbox import WORK
from cubinet.vendors.cuda.compile import job
from cubinet.vendors.cuda.compile.steps import check
from cubinet.vendors.cuda.graph import gencodes

_IMAGE = re.compile(r"(--image3=kind=(elf|ptx),sm=(\w+),file=).*")


@dataclass(frozen=True, kw_only=True)
class Arguments(check.Arguments):
    images: dict[str, str]
    made_from: dict[str, str]
    """The gencode of the PTX behind each image."""
    fatbin: str


def run(arguments: Arguments) -> None:
    if arguments.unit.is_host:
        return
    if arguments.gaps:
        check.run(arguments)
    with enter(arguments, "fatbin") as work:
        command, images = [], {}
        for word in job.plan(work, arguments.made_from)["fatbinary"]:
            if match := _IMAGE.fullmatch(word):
                name = (gencodes.cubin if match[2] == "elf" else gencodes.ptx)(match[3])
                file = work.sandbox.link(f"{WORK}/{name}", arguments.images[name])
                images[name] = match[1] + file
            elif not word.startswith(("--create", "--embedded-fatbin")):
                command.append(word)
        ordered = [images[name] for name in sorted(images, key=gencodes.order)]
        work.sandbox.run([*command, f"--create={WORK}/fatbin", *ordered])
        work.sandbox.take(f"{WORK}/fatbin", arguments.fatbin)
