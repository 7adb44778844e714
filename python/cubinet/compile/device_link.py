"""The device link of relocatable device code."""

from __future__ import annotations

from collections.abc import Mapping

from cubinet.compile import embedding
from cubinet.compile.mirror import WORK, Mirror
from cubinet.compile.toolchain import Toolchain


def with_fatbin(work: Mirror, toolchain: Toolchain, host: str, symbol: str, fatbin: str) -> str:
    """The object that `nvcc -dc` would have made: nvlink wants the fatbin inside it."""
    stem = host.removesuffix(".o")
    work.write(f"{stem}.fatbin.cc", embedding.embed(symbol, fatbin, "__nv_relfatbin"))
    command = [toolchain.cxx, *toolchain.cxx_flags, "-r", "-nostdlib", "-o", f"{stem}.whole.o"]
    work.run([*command, host, f"{stem}.fatbin.cc"])
    return f"{stem}.whole.o"


def link(work: Mirror, toolchain: Toolchain, objects: list[str], images: Mapping[str, str]) -> str:
    """The object with the linked device code. `images` has each gencode's PTX gencode."""
    output = f"{WORK}/device-link.o"
    work.run(
        [
            *(toolchain.nvcc, "--device-link", "--keep", f"--keep-dir={WORK}"),
            *("-ccbin", toolchain.cxx, *(f"-Xcompiler={flag}" for flag in toolchain.cxx_flags)),
            *(f"-gencode=arch={ptx},code={image}" for image, ptx in images.items()),
            *(*objects, "-o", output),
        ]
    )
    return output
