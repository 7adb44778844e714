"""`bazel run //:wheels -- DIR` puts this build's wheels in DIR, and keeps its other files."""

from __future__ import annotations

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cubinet.core.errors import CubinetError, InputError


@dataclass(frozen=True)
class Arguments:
    wheels: list[str]
    """The folders that hold the wheels."""
    paths: list[str]
    """The user's arguments to `bazel run`, which should be one folder."""


def deliver(folders: list[str], target: Path) -> list[Path]:
    target.mkdir(parents=True, exist_ok=True)
    copies = []
    for wheel in sorted(wheel for folder in folders for wheel in Path(folder).glob("*.whl")):
        # Builds for two toolkits may deliver the library wheel at the same time.
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target) as scratch:
            draft = shutil.copyfile(wheel, Path(scratch, "wheel"))
            copies.append(draft.replace(target / wheel.name))
    return copies


def run(arguments: Arguments) -> None:
    if len(arguments.paths) != 1:
        raise InputError("name one folder for the wheels: bazel run TARGET -- DIR")
    # Bazel starts programs in their runfiles, and passes the user's own folder here.
    target = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), arguments.paths[0])
    try:
        print(*deliver(arguments.wheels, target), sep="\n")
    except OSError as error:
        raise CubinetError(
            f"cannot put the wheels in {target}: {error}; name another folder"
        ) from None
