"""CudaDescribe: how clang should read one source."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cubinet.build.job import enter
from cubinet.build.scan.lookup import Declared
from cubinet.build.scanned import Scanned
from cubinet.graph.paths import sandbox_path
from cubinet.vendors.cuda.compile import clang, job


@dataclass(frozen=True, kw_only=True)
class Arguments(job.CudaArguments):
    sources: str
    paths: list[str]
    """As for the scan."""
    generated: str
    """The folder of generated files."""
    output: str
    """The folder that gets `entry.json`, whose paths start at Bazel's execution root, and the
    headers that only the sandbox has."""


def run(arguments: Arguments) -> None:
    output, real = arguments.output, {sandbox_path(path): path for path in arguments.paths}
    reached = Scanned.read(arguments.sources).whole
    real = Declared(real, arguments.mounts).files | real
    with enter(arguments, "clangd", reached) as work:
        unit, toolchain = work.unit, arguments.toolchain
        probe = [toolchain.cxx, *toolchain.cxx_flags, "-E", "-v", "-xc++", "-"]
        flags = [
            *clang.language(unit.language),
            *clang.from_gcc(job.reader(work)),
            *clang.host_library(work.sandbox.run(probe)),
        ]
        own = [
            path
            for _, path in flags
            if _is_own(path, arguments) and os.path.isdir(work.sandbox / path)
        ]
        for path in own:
            shutil.copytree(work.sandbox / path, Path(output, path), dirs_exist_ok=True)
    Path(output, "absent").mkdir(parents=True, exist_ok=True)
    for name in clang.OPTIONAL_HEADERS:
        Path(output, "absent", name).touch()
    # In the sandbox a generated file lies beside the written ones of its folder.
    beside = {os.path.dirname(path) or "." for path in reached.files if not _is_written(real[path])}
    flags += [("-iquote", folder) for folder in sorted(beside)]
    entry = {
        "device": not unit.is_host,
        "source": real[unit.source],
        "headers": [real[path] for path in reached.files if path != unit.source],
        "flags": [
            *(placed for flag in flags for placed in _outside(flag, arguments)),
            ("-idirafter", f"{output}/absent"),
        ],
    }
    Path(output, "entry.json").write_text(json.dumps(entry))


def _is_written(file: str) -> bool:
    return not file.startswith("bazel-out/")


def _mount(path: str, arguments: Arguments) -> str | None:
    return next((at for at in arguments.mounts if f"{path}/".startswith(f"{at}/")), None)


def _is_own(path: str, arguments: Arguments) -> bool:
    return path.startswith("_cubinet/") and not _mount(path, arguments)


def _outside(flag: clang.Flag, arguments: Arguments) -> Iterator[clang.Flag]:
    """The flag, for each place that its path in the sandbox stands for."""
    start, path = flag[0], flag[1] and os.path.normpath(flag[1])
    if not path:
        yield flag
    elif mount := _mount(path, arguments):
        yield start, arguments.mounts[mount] + path.removeprefix(mount)
    elif _is_own(path, arguments):
        yield start, f"{arguments.output}/{path}"
    elif start in ("-include", "-imacros"):
        file = next((file for file in arguments.paths if sandbox_path(file) == path), None)
        yield (start, file) if file else (start + path, "")
    else:
        yield start, path
        yield start, f"{arguments.generated}/{path}"
