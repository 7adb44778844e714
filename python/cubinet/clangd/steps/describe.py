"""CudaDescribe: how clang should read one source.

Arguments: those of CudaScan, its `tree`, `params`, `generated` (the folder of generated files),
and the folder `output`, which gets `entry.json` and the headers that only the mirror has. Paths in
the entry are relative to Bazel's execution root.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from cubinet.clangd import dialect
from cubinet.compile import job
from cubinet.compile.lookup import Declared
from cubinet.core import action, scanned


def run(arguments: action.Arguments) -> None:
    output, real = arguments["output"], scanned.by_mirror_path(arguments["paths"])
    real = Declared(real, arguments["mounts"]).files | real
    with job.enter(arguments, "clangd") as work:
        unit, toolchain = work.unit, work.toolchain
        command = work.plan()["host-preprocess" if unit.is_cuda else "host-compile"]
        probe = [toolchain.cxx, *toolchain.cxx_flags, "-E", "-v", "-xc++", "-"]
        flags = [
            *dialect.language(unit.language),
            *dialect.from_gcc(command),
            *dialect.host_library(work.mirror.run(probe)),
        ]
        own = [
            path
            for _, path in flags
            if _is_own(path, arguments) and os.path.isdir(work.mirror / path)
        ]
        for path in own:
            shutil.copytree(work.mirror / path, Path(output, path), dirs_exist_ok=True)
    Path(output, "absent").mkdir(parents=True, exist_ok=True)
    for name in dialect.OPTIONAL_HEADERS:
        Path(output, "absent", name).touch()
    reached = scanned.Layout.read(arguments["tree"]).files
    # In the mirror a generated file lies beside the written ones of its folder.
    beside = {os.path.dirname(path) or "." for path in reached if not _is_written(real[path])}
    flags += [("-iquote", folder) for folder in sorted(beside)]
    entry = {
        "cuda": unit.is_cuda,
        "source": real[unit.source],
        "headers": [real[path] for path in reached if path != unit.source],
        "flags": [
            *(placed for flag in flags for placed in _outside(flag, arguments)),
            ("-idirafter", f"{output}/absent"),
        ],
    }
    Path(output, "entry.json").write_text(json.dumps(entry))


def _is_written(file: str) -> bool:
    return not file.startswith("bazel-out/")


def _mount(path: str, arguments: action.Arguments) -> str | None:
    return next((at for at in arguments["mounts"] if f"{path}/".startswith(f"{at}/")), None)


def _is_own(path: str, arguments: action.Arguments) -> bool:
    return path.startswith("_cubinet/") and not _mount(path, arguments)


def _outside(flag: dialect.Flag, arguments: action.Arguments) -> Iterator[dialect.Flag]:
    """The flag, for each place that its path in the mirror stands for."""
    start, path = flag[0], flag[1] and os.path.normpath(flag[1])
    if not path:
        yield flag
    elif mount := _mount(path, arguments):
        yield start, arguments["mounts"][mount] + path.removeprefix(mount)
    elif _is_own(path, arguments):
        yield start, f"{arguments['output']}/{path}"
    elif start in ("-include", "-imacros"):
        file = scanned.by_mirror_path(arguments["paths"]).get(path)
        yield (start, file) if file else (start + path, "")
    else:
        yield start, path
        yield start, f"{arguments['generated']}/{path}"


if __name__ == "__main__":
    action.main(run)
