"""Has setuptools build a project's wheel."""

from __future__ import annotations

import contextlib
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from setuptools import build_meta

# The earliest time that a zip file can hold.
_1980 = "315532800"


@contextlib.contextmanager
def enter_copy(files: dict[str, str]) -> Iterator[None]:
    """Copies a project to where setuptools may write, and makes that the working directory."""
    with tempfile.TemporaryDirectory() as root:
        for path, file in files.items():
            Path(root, path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, Path(root, path))
        os.chdir(root)
        yield


@dataclass(frozen=True)
class Arguments:
    files: dict[str, str]
    """The project's files, by their paths in the project."""
    output: str


def run(arguments: Arguments) -> None:
    output = os.path.abspath(arguments.output)
    os.environ["SOURCE_DATE_EPOCH"] = _1980
    os.umask(0o022)
    # Otherwise setuptools warns that it cannot byte-compile, though a wheel has no bytecode.
    sys.dont_write_bytecode = False
    sys.pycache_prefix = "/dev/null"
    with enter_copy(arguments.files), contextlib.redirect_stdout(io.StringIO()):
        build_meta.build_wheel(output)
