"""Turns the compile commands of one spec into the attributes of a `cuda_module`."""

from __future__ import annotations

import functools
import re
import shlex
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from repository import Repository, Unsupported

from cubinet.wrap import command

Attributes = dict[str, Any]

_LIBRARIES = ["-lcuda", "-lcublas", "-lcublasLt", "-lcurand", "-lnvrtc"]
# As in FlashInfer's own link. Prefill modules refer to tile sizes that they never instantiate or
# call, and load only because functions are bound lazily.
_LINKOPTS = ["-lcuda", "-Wl,-z,undefs"]
# FlashInfer's Python calls these through ctypes.
_CUBIN_LOADER = ["FlashInferSetCubinCallback", "FlashInferSetCurrentCubin"]
_GENCODE = re.compile(r"-gencode=arch=compute_(\d+)(\d[af]?),code=sm_\1\2")


class Flags(NamedTuple):
    includes: tuple[str, ...]
    system_includes: tuple[str, ...]
    gencodes: tuple[str, ...]
    others: tuple[str, ...]


class Module(NamedTuple):
    attributes: Attributes
    """Those that do not name an architecture."""
    gencode: str


@functools.cache
def parse(words: tuple[str, ...], suffix: str = ".cu") -> Flags:
    """Reads the flags of a source as `cubinet wrap` does."""
    program = "nvcc" if suffix == ".cu" else "c++"
    try:
        job = command.from_words([program, *words, "-c", f"a{suffix}", "-o", "a.o"], "/", {})
    except command.DeclinedError as reason:
        raise Unsupported(f"a command of it {reason}") from None
    assert job
    folders: dict[str, list[str]] = {"-I": [], "-isystem": []}
    gencodes, others = [], []
    for flag in job.flags:
        if isinstance(flag, str):
            others.append(flag)
        elif flag.flag in folders:
            folders[flag.flag].append(flag.path)
        else:
            others += [flag.flag, flag.path]
    for word in job.gencode_flags:
        if not (match := _GENCODE.fullmatch(word)):
            raise Unsupported(f"it asks for PTX ({word}), which a provider must not hold")
        gencodes.append(f"{match[1]}.{match[2]}")
    return Flags(tuple(folders["-I"]), tuple(folders["-isystem"]), tuple(gencodes), tuple(others))


def shared_library(listing: dict[str, Any], repository: Repository) -> Attributes:
    """The `cuda_library` with the include folders that FlashInfer gives every module."""
    flags = parse(tuple(listing["shared_flags"]))
    # The toolchain and the binding bring their own.
    system = [f for f in flags.system_includes if not re.search(r"^\$cuda_home|/tvm_ffi/", f)]
    return {
        "hdrs": repository.shared_headers(),
        "includes": list(map(repository.path, flags.includes)),
        "system_includes": list(map(repository.path, system)),
    }


def module(
    spec: dict[str, Any], arch: str, listing: dict[str, Any], repository: Repository
) -> Module:
    _check(spec)
    flags = {
        source: parse(tuple(words), Path(source).suffix)
        for source, words in spec["sources"].items()
    }
    shared = parse(tuple(listing["shared_flags"])).includes
    folders = [f for f in _same(flags, "includes") if f not in shared]

    generated = Path(listing["generated"])
    inside = [Path(path) for path in [*flags, *folders] if path.startswith(f"{generated}/")]
    entries = {path.relative_to(generated).parts[0] for path in inside}
    kept, own_files = repository.keep(generated, entries)

    def path(absolute: str) -> str:
        if f"{absolute}/".startswith(f"{generated}/"):
            return kept + absolute.removeprefix(str(generated))
        return repository.path(absolute)

    copts = {path(source): _for_nvcc(source, each.others) for source, each in flags.items()}
    # A later flag can override an earlier one, so only their common start is shared.
    columns = zip(*copts.values(), strict=False)
    common = [words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns)]
    every_flag = {word for words in copts.values() for word in words}
    attributes = {
        "srcs": list(copts),
        "hdrs": repository.headers({*copts, *own_files}, every_flag),
        "includes": list(map(path, folders)),
        "copts": common,
        "source_copts": {s: shlex.join(w[len(common) :]) for s, w in copts.items() if w != common},
        # Its -L flags name the toolkit's folders, which the link searches anyway.
        "linkopts": list(dict.fromkeys([*filter(_LIBRARIES.count, spec["ldflags"]), *_LINKOPTS])),
        "exports": _CUBIN_LOADER if any(map(repository.has_cubin_loader, copts)) else [],
        "rdc": spec["rdc"],
    }
    on_device = {source: each for source, each in flags.items() if source.endswith(".cu")}
    gencode = _gencode(_same(on_device, "gencodes"), arch) if on_device else arch
    return Module({name: value for name, value in attributes.items() if value}, gencode)


def _check(spec: dict[str, Any]) -> None:
    if "cause" in spec:
        raise Unsupported(spec["cause"])
    if others := [f for f in spec["ldflags"] if f not in _LIBRARIES and not f.startswith("-L")]:
        raise Unsupported(f"it links {' '.join(others)}")
    if spec["embeds"]:
        raise Unsupported("it embeds a cubin that FlashInfer's Python compiles with NVRTC")


def _same(flags: dict[str, Flags], field: str) -> tuple[str, ...]:
    values: set[tuple[str, ...]] = {getattr(each, field) for each in flags.values()}
    if len(values) != 1:
        raise Unsupported(f"its sources differ in their {field}")
    return values.pop()


def _for_nvcc(source: str, words: tuple[str, ...]) -> list[str]:
    """FlashInfer gives C++ sources to the host compiler, and cubinet gives them to nvcc."""
    if source.endswith(".cu"):
        return list(words)
    return [w if w.startswith(("-D", "-U", "-O", "-std=")) else f"-Xcompiler={w}" for w in words]


def _gencode(gencodes: tuple[str, ...], arch: str) -> str:
    """The one that serves `arch`. A spec may also list those of other GPUs."""
    number = arch.rstrip("af")
    family = number.partition(".")[0] + ".0"
    for gencode in [arch, f"{number}a", f"{number}f", number, f"{family}f", family]:
        if gencode in gencodes:
            return gencode
    raise Unsupported(f"it is compiled for {' and '.join(gencodes)}, which {arch} cannot run")
