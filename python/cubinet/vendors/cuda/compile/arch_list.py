"""Sets `__CUDA_ARCH_LIST__` to the list that `graph.selection` chose, where that is safe."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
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


def outside_cccl(paths: Collection[str]) -> list[str]:
    cccl = tuple(
        path.removesuffix(mark)
        for path in map(os.path.normpath, paths)
        for folder, mark in _CCCL.items()
        if f"/{path}".endswith(f"/{folder}/{mark}")
    )
    return [path for path in paths if not os.path.normpath(path).startswith(cccl)]


def has_namespaces(paths: Iterable[str]) -> bool:
    """Whether these headers define a namespace that is named after the list."""
    marks = tuple(f"/{folder}/{_CCCL[folder]}" for folder in ("cub", "thrust"))
    return any(path.endswith(marks) for path in paths)


def true_names(symbols: Iterable[str], used: list[int], true: list[int]) -> dict[str, str]:
    """The names that symbols have if CUB's and Thrust's namespaces are named after the true list.

    With these, an object links with nvcc's own, and shares nothing with one of other gencodes.
    """
    old, new = ("_".join(str(number * 10) for number in numbers) for numbers in (used, true))
    namespace = re.compile(rf"(?:CUB|THRUST|_V)_\d+_(?:SM_?)?{old}(?:_NS)?")
    names = {}
    for symbol in sorted(symbols) if old != new else ():
        name = symbol
        for word in set(namespace.findall(symbol)):
            own = word.replace(old, new)
            name = name.replace(f"{len(word)}{word}", f"{len(own)}{own}")
        if old in name:
            raise CubinetError(f"{symbol} is named after {MACRO} in a way that cubinet cannot undo")
        if name != symbol:
            # The name of a kernel's stub has the kernel's mangled name within it.
            if stub := re.match(r"(_Z[ZL]*)(\d+)(?=__device_stub_)", name):
                length = int(stub[2]) + _growth(symbol[stub.end() :][: int(stub[2])], old, new)
                name = f"{stub[1]}{length}{name[stub.end() :]}"
            names[symbol] = name
    return names


def _growth(text: str, old: str, new: str) -> int:
    """By how much `true_names` lengthens a text. A namespace's own length has two digits."""
    return text.count(old) * (len(new) - len(old))


def refuse_readers(sandbox: Sandbox, unit: Unit, paths: list[str]) -> None:
    """Only CCCL is known to work with a list that has more architectures than the binary."""
    given = [*unit.defines, *unit.arch_defines, *unit.copts, *unit.host_copts]
    given += [flag for _, copts in unit.gencode_copts for flag in copts]
    readers = [flag for flag in given if MACRO in flag]
    toolchain = ("/", *(f"{at}/" for at in sandbox.mounts if at.startswith("_cubinet/")))
    for path in outside_cccl([path for path in paths if not path.startswith(toolchain)]):
        text = Path(sandbox / path).read_bytes()
        if MACRO.encode() in text and includes.mentions(text, MACRO):
            readers.append(path)
    if readers:
        raise CubinetError(
            f"{sandbox.subject}: {readers[0]} reads {MACRO}, which by default lists every "
            f"architecture of the toolkit. Set `true_arch_list = True` on {unit.owner} to get the "
            "build's own list; a change of --cuda_archs then recompiles the target"
        )
