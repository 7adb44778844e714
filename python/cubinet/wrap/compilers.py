"""Finds the compilers that a command names, and the files that make them what they are."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cubinet.build.toolchain import objcopy_beside
from cubinet.build.tools import system_folders
from cubinet.wrap.command import GCC, LAUNCHERS, Compile, DeclinedError

_PLAIN_SCRIPT = re.compile(rb'#!.*\n(?:#.*\n|\s)*exec "?(/[\w/.+-]+)"? "\$@"\s*')


@dataclass(frozen=True)
class Host:
    """A gcc. It runs where it is installed."""

    cxx: str
    nm: str
    path: str
    """The PATH on which it finds its assembler and linker."""
    files: list[str]
    """Its programs, with their libraries."""
    folders: list[str]
    """Those in which it looks for headers by itself."""


def find(name: str, job: Compile, before: Sequence[str] = ()) -> str:
    """The program that a name stands for, past any link to ccache and any plain script."""
    folders = [""] if "/" in name else [*before, *os.get_exec_path(job.environment)]
    for path in (os.path.join(job.folder, folder, name) for folder in folders):
        if not shutil.which(path):
            continue
        if os.path.basename(os.path.realpath(path)) in LAUNCHERS:
            if "/" in name:
                return find(os.path.basename(name), job, before)
            continue
        with open(path, "rb") as file:
            start = file.read(4096)
        if script := _PLAIN_SCRIPT.fullmatch(start):
            return find(os.fsdecode(script[1]), job)
        if not start.startswith(b"\x7fELF"):
            raise DeclinedError(f"runs {path}, a script that may add any flag")
        return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    raise DeclinedError(f"runs {name}, which was not found")


def host(cxx: str, path: str) -> Host:
    """Asks a compiler about itself. `path` is the command's PATH."""

    def ask(*words: str) -> str:
        environment = {"PATH": path, "LC_ALL": "C"}
        said = subprocess.run(words, env=environment, input=b"", capture_output=True)
        return os.fsdecode(said.stdout + said.stderr).strip()

    def program(name: str) -> str:
        return shutil.which(ask(cxx, f"-print-prog-name={name}"), path=path) or ""

    is_named_so = GCC.fullmatch(os.path.basename(cxx))
    listings = [ask(cxx, "-E", "-v", f"-x{name}", "-") for name in ("c++", "c") if is_named_so]
    if not any("\ngcc version " in listing for listing in listings):
        raise DeclinedError(f"uses {os.path.basename(cxx)}, which is not gcc")
    assembler, linker, nm = map(program, ("as", "ld", "nm"))
    binutils = [assembler, linker, nm, objcopy_beside(nm)]
    if not all(map(os.path.isfile, binutils)):
        raise DeclinedError(f"uses {cxx}, which finds no as, ld, nm or objcopy")
    programs = [cxx, *filter(None, map(program, ("cc1", "cc1plus"))), *binutils]
    libraries = re.findall(r"=> (/.*) \(0x", ask(shutil.which("ldd") or "ldd", *programs))
    specs = re.findall(r"^Reading specs from (.*)", listings[0], re.MULTILINE)
    folders = [folder for listing in listings for folder in system_folders(listing)]
    return Host(
        cxx,
        nm,
        os.pathsep.join(dict.fromkeys(str(Path(tool).parent) for tool in (assembler, linker))),
        sorted({*map(os.path.realpath, [*programs, *libraries, *specs])}),
        list(dict.fromkeys(map(os.path.realpath, folders))),
    )
