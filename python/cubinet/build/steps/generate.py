"""CudaGenerate: runs a user's script on a copy of its files, and keeps those that it writes."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from cubinet.core import keys
from cubinet.core.errors import CubinetError, InputError

_OUT = "{out}"


@dataclass(frozen=True)
class Arguments:
    script: str
    files: dict[str, str]
    """The script and its `srcs`, by their paths in the copy."""
    args: list[str]
    imports: list[str]
    packages: list[str]
    keep: list[str]
    writes_to: str
    output: str


def run(arguments: Arguments) -> None:
    script = arguments.script
    with tempfile.TemporaryDirectory() as scratch:
        for path, file in arguments.files.items():
            Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
            copy = shutil.copytree if os.path.isdir(file) else shutil.copyfile
            copy(file, Path(scratch, path))
        if absent := [name for name in arguments.imports if not Path(scratch, name).is_dir()]:
            raise InputError(f"`imports` has {absent[0]}, in which no file of `srcs` lies")
        has_folder = any(_OUT in word for word in arguments.args)
        if arguments.writes_to and (has_folder or ".." in arguments.writes_to.split("/")):
            raise InputError(f"`writes_to` is a folder below the script's, for one without {_OUT}")
        # It is relative, so that a path in a generated comment is the same on every machine.
        folder = os.path.join(os.path.dirname(script), arguments.writes_to.lstrip("/"))
        if has_folder:
            Path(scratch, folder := "_cubinet_out").mkdir()
        given = set(keys.tree_files(scratch).values())
        # A later time then shows that the script has written the file again.
        for path in given:
            os.utime(path, (0, 0))
        _execute(arguments, [word.replace(_OUT, folder) for word in arguments.args], scratch)
        files = keys.tree_files(Path(scratch, folder))
        written = [
            name for name, path in files.items() if path not in given or os.path.getmtime(path)
        ]
        if not written:
            where = _OUT if has_folder else f"./{folder}. Set `writes_to`, or pass it {_OUT}"
            raise CubinetError(f"{script} wrote no file into {where}")
        for name in written:
            if any(fnmatchcase(name, pattern) for pattern in arguments.keep):
                Path(arguments.output, name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(files[name], Path(arguments.output, name))


def _execute(arguments: Arguments, words: list[str], scratch: str) -> None:
    folders = [*arguments.imports, *map(os.path.abspath, arguments.packages)]
    # Scripts run `rm` and the like, and the order of a set must not change from run to run.
    environment = {"PATH": os.defpath, "PYTHONHASHSEED": "0", "PYTHONPATH": ":".join(folders)}
    command = [sys.executable, "-BS", "-Xutf8", arguments.script, *words]
    if status := subprocess.call(command, cwd=scratch, env=environment, stdin=subprocess.DEVNULL):
        raise CubinetError(
            f"{arguments.script} failed with status {status}. If it lacks a file or a module, add "
            "that to `srcs`, `imports` or `packages`"
        )
