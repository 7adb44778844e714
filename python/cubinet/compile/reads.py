"""Checks the files that the preprocessor really read."""

from __future__ import annotations

import os
import re

from cubinet.compile import includes
from cubinet.compile.mirror import Mirror
from cubinet.core.errors import CubinetError
from cubinet.core.recipe import Unit

_ARCH_LIST = "__CUDA_ARCH_LIST__"
_CCCL_PATH = re.compile(r"(^|/)(cub|thrust|cuda|nv)/")


def parse(listing: str) -> list[str]:
    """The paths in a dependency file of gcc."""
    with open(listing, encoding="utf-8", errors="surrogateescape") as file:
        words = re.findall(r"(?:\\.|[^\s\\])+", file.read().replace("\\\n", " "))
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words[1:]]


def refuse_undeclared(mirror: Mirror, paths: list[str]) -> None:
    """An absolute path, or `../` out of a linked tree, reads a file that is in no cache key."""
    roots = tuple(os.path.realpath(mirror / at) + "/" for at in ["", *mirror.mounts])
    folders = {os.path.dirname(path): path for path in paths if path[0] == "/" or ".." in path}
    for folder, path in folders.items():
        if path[0] == "/" or not (os.path.realpath(mirror / folder) + "/").startswith(roots):
            raise CubinetError(
                f"{mirror.subject}: includes {path}, which no target declares. Add it to the "
                "`hdrs` or `trees` of a cuda_library, and include it by a relative path"
            )


def refuse_arch_list(mirror: Mirror, unit: Unit, paths: list[str]) -> None:
    """Only CCCL is known to work with a list that has more architectures than the binary."""
    given = [*unit.defines, *unit.arch_defines, *unit.copts, *unit.host_copts]
    given += [flag for _, copts in unit.gencode_copts for flag in copts]
    readers = [flag for flag in given if _ARCH_LIST in flag]
    for path in paths:
        if not path.startswith(("/", "_cubinet/")):
            with open(mirror / path, "rb") as file:
                text = file.read()
            cccl = _CCCL_PATH.search(path) and b"NVIDIA" in text
            if _ARCH_LIST.encode() in text and not cccl and _ARCH_LIST in includes.code(text):
                readers.append(path)
    if readers:
        raise CubinetError(
            f"{mirror.subject}: {readers[0]} reads {_ARCH_LIST}, which by default lists every "
            f"architecture that the target supports. Set `true_arch_list = True` on {unit.owner} "
            "to get the build's own list; a change of --cuda_archs then recompiles the target"
        )
