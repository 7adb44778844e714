"""Reads the nvcc commands of a wrapped build. It is a `Wrapping`."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cubinet.wrap import command
from cubinet.wrap.command import Compile, DeclinedError

if TYPE_CHECKING:
    from cubinet.build.sandbox import Sandbox
    from cubinet.build.toolchain import Toolchain
    from cubinet.wrap.probe import Toolkit

PROGRAM = "nvcc"
WATCHED = ["__CUDA_ARCH_LIST__"]
IMPLICIT_HEADERS = ["crt/host_runtime.h", "fatbinary_section.h"]

_SHORT = {
    "--compile": "-c",
    "--compiler-bindir": "-ccbin",
    "--define-macro": "-D",
    "--dependency-output": "-MF",
    "--dependency-target-name": "-MT",
    "--device-c": "-dc",
    "--device-w": "-dw",
    "--generate-code": "-gencode",
    "--generate-dependencies-with-compile": "-MD",
    "--generate-dependency-targets": "-MP",
    "--generate-nonsystem-dependencies-with-compile": "-MMD",
    "--gpu-architecture": "-arch",
    "--gpu-code": "-code",
    "--include-path": "-I",
    "--options-file": "-optf",
    "--output-file": "-o",
    "--pre-include": "-include",
    "--system-include": "-isystem",
    "--threads": "-t",
    "--x": "-x",
}
_WITH_A_VALUE = re.compile(
    r"-(ccbin|D|U|MF|MT|gencode|arch|code|I|optf|o|include|isystem|t|x|X[a-z]+)|--\w+-options"
)
_JOINED = re.compile(r"(-[ID](?!=)|-t(?=\d))(.+)", re.DOTALL)
# nvcc.profile adds to these, or nvcc reads them by itself.
_VARIABLES = (
    *("INCLUDES", "SYSTEM_INCLUDES", "CUDAFE_FLAGS", "PTXAS_FLAGS", "NVVM_FLAGS", "OPENCC_FLAGS"),
    "CICC_FLAGS",
)


def expand(words: Sequence[str], job: Compile) -> list[str]:
    """With the flags of nvcc's variables, and of its response files."""
    try:
        before, after = (
            shlex.split(job.environment.get(f"NVCC_{end}_FLAGS", ""))
            for end in ("PREPEND", "APPEND")
        )
    except ValueError:
        raise DeclinedError("runs with an unbalanced quote in nvcc's variables") from None
    return list(_expanded([*before, *words, *after], job.folder, 0))


def read(words: Sequence[str], job: Compile) -> None:
    from cubinet.vendors.cuda.compile import flags
    from cubinet.vendors.cuda.graph.languages import languages

    if unusual := [name for name in _VARIABLES if job.environment.get(name, "").strip()]:
        raise DeclinedError(f"runs with the variable {unusual[0]}")
    job.host_compiler = job.environment.get("NVCC_CCBIN") or "gcc"
    for name, value, typed in _options(words):
        if name in ("-I", "-isystem", "-include"):
            for path in filter(None, value.split(",")):
                job.add_path(name, path.strip('"'), is_file=name == "-include")
        elif name in ("-gencode", "-arch", "-code"):
            if "native" in value:
                raise DeclinedError(f"has the flag {name}=native")
            job.gencode_flags += typed
        elif name == "-D":
            job.flags += [f"-D{value}"]
        elif name in ("-dc", "-dw"):
            job.flags.append(f"-rdc={str(name == '-dc').lower()}")
        elif not _read_own(name, value, job):
            if flags.is_refused(name):
                raise DeclinedError(f"has the flag {name}")
            if len(typed) == 1:
                job.add_word(*typed)
            else:
                job.flags += typed
    if os.path.isdir(os.path.join(job.folder, job.host_compiler)) and job.host_compiler != "gcc":
        job.host_compiler = os.path.join(job.host_compiler, "gcc")
    job.language = job.language or languages([]).get(job.source.rpartition(".")[2], "")


def toolkit(program: str) -> Toolkit:
    from cubinet.vendors.cuda import local, toolkits
    from cubinet.wrap.probe import Mount, Toolkit

    home = Path(program).parents[1]
    if not (home / "bin/nvcc.profile").exists():
        raise DeclinedError(f"runs {program}, which has no nvcc.profile beside it")
    local.check_profile(home)
    name, version = "_cubinet/cuda", toolkits.version(str(home))
    links = {
        path: str(source)
        for path, source in local.files(home, ["x86_64"], libraries=False).items()
        if source.exists()
    }
    headers = {
        os.path.realpath(real): f"{name}/{path}"
        for path, real in links.items()
        if path.endswith("include")
    }
    archs = toolkits.archs(version, str(home))
    return Toolkit(str(home), version, archs, Mount(name, links), headers)


def plan(
    sandbox: Sandbox, toolchain: Toolchain, job: Compile, words: list[str]
) -> tuple[list[str], dict[str, str]]:
    """nvcc says which images its flags stand for, since `-arch` alone may ask for several."""
    from cubinet.build.tools import option
    from cubinet.vendors.cuda.compile import nvcc

    given = [*job.gencode_flags, "-x", job.language, "-c", "-o", nvcc.OBJECT, *words]
    found = nvcc.dry_run(sandbox, toolchain, given, {})
    if job.language != "cu":
        return found["host-compile"], {}
    sources = {option(c, "-o"): option(c, "-arch") for step, c in found.commands if step == "cicc"}
    for step, ptxas in found.commands:
        if step == "ptxas" and "-o" in ptxas:
            sources[option(ptxas, "-o")] = next(sources[word] for word in ptxas if word in sources)
    images: dict[str, str] = {}
    for gencode, _, file in filter(None, map(nvcc.image, found["fatbinary"])):
        if not gencode:
            raise DeclinedError("asks for link-time optimization")
        if images.setdefault(gencode, sources[file]) != sources[file]:
            raise DeclinedError(f"asks for {gencode} twice, from different PTX")
    return found["host-preprocess"], images


def unit_fields(
    job: Compile, reached: Sequence[str], mentions: Mapping[str, frozenset[str]]
) -> dict[str, Any]:
    from cubinet.vendors.cuda.compile import arch_list
    from cubinet.vendors.cuda.graph import support

    text = " ".join(map(str, job.flags))
    reads = any(arch_list.MACRO in mentions[path] for path in arch_list.outside_cccl(mentions))
    # A device link joins names that the object's symbols, which are renamed, do not cover.
    relocatable = re.search(r"-(rdc|-relocatable-device-code)[= ]true", text)
    is_linked = bool(relocatable) and arch_list.has_namespaces(reached)
    return {
        "arch_defines": {},
        "host_only": False,
        "supports": support.parse_range("", "archs"),
        "true_arch_list": reads or is_linked or arch_list.MACRO in text,
    }


def _options(words: Sequence[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each flag's short name, its value, and its words. A word that is no flag is its own name."""
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        name = _SHORT.get(name, name)
        if joined := _JOINED.fullmatch(word):
            yield joined[1], joined[2], [word]
        elif _WITH_A_VALUE.fullmatch(name) and not equals:
            value = command.value_of(word, remaining)
            yield name, value, [word, value]
        else:
            yield name, value, [word]


def _expanded(words: Sequence[str], folder: str, depth: int) -> Iterator[str]:
    for name, value, typed in _options(words):
        if name != "-optf":
            yield from typed
            continue
        for file in value.split(","):
            yield from _expanded(command.response_file(folder, file, depth), folder, depth + 1)


def _read_own(name: str, value: str, job: Compile) -> bool:
    """Whether a flag is one that a field of the compile holds."""
    if name == "-o":
        job.output = value
    elif name == "-x":
        job.language = value
    elif name == "-ccbin":
        job.host_compiler = value
    elif name == "-t" and value.isdecimal():
        job.threads = int(value)
    elif name in ("-MD", "-MMD"):
        job.writes_dependencies = True
    elif name == "-MF":
        job.dependency_file = value
    elif name == "-MT":
        job.dependency_targets = [value]
    elif name == "-MP":
        job.phony_headers = True
    else:
        return name == "-c"
    return True
