"""Digests the SASS in wheels, so that contenders can be compared."""

from __future__ import annotations

import hashlib
import tempfile
from collections import defaultdict
from pathlib import Path
from zipfile import ZipFile

from elftools.elf.elffile import ELFFile

from benchmarks.sidebyside.measure import Command
from cubinet.core import keys
from cubinet.core.errors import CubinetError
from cubinet.provision import parts

_seen: dict[bytes, list[str]] = {}


def digests(wheels: list[Path]) -> dict[str, str]:
    """By kernel or extension module, of every function's instructions for every gencode.

    Names are left out: they embed the module id and the list of architectures.
    """
    functions: dict[str, list[str]] = defaultdict(list)
    for path in wheels:
        with ZipFile(path) as wheel:
            for name in wheel.namelist():
                if name.endswith((".so", ".cubin")):
                    kernel = name.split("/")[:3][-1]
                    functions[kernel] += _functions(wheel.read(name), Path(name).suffix)
    if not functions or not all(functions.values()):
        raise CubinetError(f"a kernel of {', '.join(map(str, wheels))} has no machine code")
    return {kernel: keys.digest_value(sorted(code)) for kernel, code in functions.items()}


def _functions(data: bytes, suffix: str) -> list[str]:
    if (key := hashlib.sha256(data).digest()) not in _seen:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, f"file{suffix}").write_bytes(data)
            if suffix == ".so":
                cuobjdump = parts.builtin("disassembler")[0] / "bin/cuobjdump"
                Command([cuobjdump, "-xelf", "all", "file.so"], Path(folder), {}).run()
            _seen[key] = [code for cubin in Path(folder).glob("*.cubin") for code in _text(cubin)]
    return _seen[key]


def _text(cubin: Path) -> list[str]:
    with cubin.open("rb") as file:
        elf = ELFFile(file)
        # The flags name the architecture.
        return [
            f"{elf['e_flags']:x} {hashlib.sha256(section.data()).hexdigest()}"
            for section in elf.iter_sections("SHT_PROGBITS")
            if section.name.startswith(".text.")
        ]
