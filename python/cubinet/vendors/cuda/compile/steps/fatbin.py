"""CudaFatbin: joins some of a source's images. Given `gaps`, it also does the work of CudaCheck."""

from __future__ import annotations

from dataclasses import dataclass

from cubinet.build.job import enter
from cubinet.build.sandbox import WORK
from cubinet.vendors.cuda.compile import job, nvcc
from cubinet.vendors.cuda.compile.steps import check
from cubinet.vendors.cuda.graph import gencodes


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
            if (image := nvcc.image(word)) and (name := image.gencode):
                file = work.sandbox.link(f"{WORK}/{name}", arguments.images[name])
                images[name] = image.flag + file
            elif not word.startswith(("--create", "--embedded-fatbin")):
                command.append(word)
        ordered = [images[name] for name in sorted(images, key=gencodes.order)]
        work.sandbox.run([*command, f"--create={WORK}/fatbin", *ordered])
        work.sandbox.take(f"{WORK}/fatbin", arguments.fatbin)
