"""Sets `__CUDA_ARCH_LIST__` to the list that `graph.selection` chose, where that is safe."""

from __future__ import annotations

import os
from pathlib import Path

from cubinet.build.sandbox import Sandbox
from cubinet.build.scan import includes
from cubinet.core.errors import CubinetError
from cubinet.core.recipe import Unit

MACRO = "__CUDA_ARCH_LIST__"
# A file by which each of CCCL's folders is known.
_CCCL = {
    "cub": "util_namespace.cuh",
    "thrust": "detail/config/namespace.h",
    "cuda": "std/__cccl/version.h",
    "nv": "detail/__target_macros",
}


def replaced(command: list[str], capabilities: list[int]) -> list[str]:
    start = f"-D{MACRO}="
    own = start + ",".join(str(capability * 10) for capability in capabilities)
    return [own if word.startswith(start) else word for word in command]


def refuse_readers(sandbox: Sandbox, unit: Unit, paths: list[str]) -> None:
    """Only CCCL is known to work with a list that has more architectures than the binary."""
    given = [*unit.defines, *unit.arch_defines, *unit.copts, *unit.host_copts]
    given += [flag for _, copts in unit.gencode_copts for flag in copts]
    readers = [flag for flag in given if MACRO in flag]
    toolchain = ("/", *(f"{at}/" for at in sandbox.mounts if at.startswith("_cubinet/")))
    own = [path for path in paths if not path.startswith(toolchain)]
    cccl = tuple(
        path.removesuffix(mark)
        for path in map(os.path.normpath, own)
        for folder, mark in _CCCL.items()
        if f"/{path}".endswith(f"/{folder}/{mark}")
    )
    for path in own:
        if not os.path.normpath(path).startswith(cccl):
            text = Path(sandbox / path).read_bytes()
            if MACRO.encode() in text and includes.mentions(text, MACRO):
                readers.append(path)
    if readers:
        raise CubinetError(
            f"{sandbox.subject}: {readers[0]} reads {MACRO}, which by default lists every "
            f"architecture of the toolkit. Set `true_arch_list = True` on {unit.owner} to get the "
            "build's own list; a change of --cuda_archs then recompiles the target"
        )
