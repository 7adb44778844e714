"""Digests the SASS in wheels, so that contenders can be compared."""

from __future__ import annotations

import hashlib
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from elftools.elf.elffile import ELFFile

from benchmarks.sidebyside.measure import Command
from cubinet.core import keys
from cubinet.core.errors import CubinetError
from cubinet.provision import parts

_seen: dict[bytes, list[str]] = {}


class Function(NamedTuple):
    flags: int
    """Those of its image, which name the architecture."""
    section: str
    digest: str


def digests(wheels: list[Path]) -> dict[str, str]:
    """By kernel or extension module, of every function's instructions for every gencode.

    Names are left out: they embed the module id and the list of architectures.
    """
    found: dict[str, list[str]] = defaultdict(list)
    for path in wheels:
        with ZipFile(path) as wheel:
            for name in wheel.namelist():
                if name.endswith((".so", ".cubin")):
                    kernel = name.split("/")[:3][-1]
                    found[kernel] += _nameless(wheel.read(name), Path(name).suffix)
    if not found or not all(found.values()):
        raise CubinetError(f"a kernel of {', '.join(map(str, wheels))} has no machine code")
    return {kernel: keys.digest_value(sorted(code)) for kernel, code in found.items()}


def functions(file: Path) -> list[Function]:
    """Those of a cubin, or of every image in an object or a module."""
    with file.open("rb") as stream:
        elf = ELFFile(stream)
        if elf["e_machine"] == "EM_CUDA":
            return [
                Function(elf["e_flags"], part.name, hashlib.sha256(part.data()).hexdigest())
                for part in elf.iter_sections("SHT_PROGBITS")
                if part.name.startswith(".text.")
            ]
        if not elf.get_section_by_name(".nv_fatbin"):
            return []
    with tempfile.TemporaryDirectory() as folder:
        cuobjdump = parts.builtin("disassembler")[0] / "bin/cuobjdump"
        Command([cuobjdump, "-xelf", "all", file], Path(folder), {}).run()
        return [function for cubin in Path(folder).iterdir() for function in functions(cubin)]


def _nameless(data: bytes, suffix: str) -> list[str]:
    if (key := hashlib.sha256(data).digest()) not in _seen:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, f"file{suffix}")).write_bytes(data)
            _seen[key] = [f"{each.flags:x} {each.digest}" for each in functions(file)]
    return _seen[key]
