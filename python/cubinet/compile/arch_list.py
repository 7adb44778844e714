"""`__CUDA_ARCH_LIST__`, after which CUB and Thrust name their namespaces.

The build's own list would tie each object to all other gencodes. So every source gets the list of
the whole toolkit, and sources of any targets can pass Thrust's types to one another.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

from cubinet.compile import includes
from cubinet.compile.mirror import Mirror
from cubinet.core.errors import CubinetError
from cubinet.core.gencodes import table
from cubinet.core.recipe import Unit

MACRO = "__CUDA_ARCH_LIST__"
# A file by which each of CCCL's folders is known.
_CCCL = {
    "cub": "util_namespace.cuh",
    "thrust": "detail/config/namespace.h",
    "cuda": "std/__cccl/version.h",
    "nv": "detail/__target_macros",
}


def fixed(toolkit: Collection[int], asked: Collection[int]) -> list[int]:
    """`asked` is the build's list, which need only be given where it has a rare architecture."""
    rare = [arch for arch in table()["rare"] if arch in toolkit]
    # The macro that names Thrust's namespace in CCCL 2.8 (CUDA 12.9) fails on a longer list.
    left_out = set(rare[: max(0, len(toolkit) - table()["longest_arch_list"])])
    return sorted(asked if left_out.intersection(asked) else set(toolkit) - left_out)


def refuse_readers(mirror: Mirror, unit: Unit, paths: list[str]) -> None:
    """Only CCCL is known to work with a list that has more architectures than the binary."""
    given = [*unit.defines, *unit.arch_defines, *unit.copts, *unit.host_copts]
    given += [flag for _, copts in unit.gencode_copts for flag in copts]
    readers = [flag for flag in given if MACRO in flag]
    read = set(map(os.path.normpath, paths))
    cccl = tuple(
        path.removesuffix(mark)
        for path in read
        for folder, mark in _CCCL.items()
        if f"/{path}".endswith(f"/{folder}/{mark}")
    )
    toolchain = ("/", *(f"{at}/" for at in mirror.mounts if at.startswith("_cubinet/")))
    for path in paths:
        if not path.startswith(toolchain) and not os.path.normpath(path).startswith(cccl):
            text = Path(mirror / path).read_bytes()
            if MACRO.encode() in text and includes.mentions(text, MACRO):
                readers.append(path)
    if readers:
        raise CubinetError(
            f"{mirror.subject}: {readers[0]} reads {MACRO}, which by default lists every "
            f"architecture of the toolkit. Set `true_arch_list = True` on {unit.owner} to get the "
            "build's own list; a change of --cuda_archs then recompiles the target"
        )
