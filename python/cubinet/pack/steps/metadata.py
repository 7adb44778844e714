"""Reads a library's metadata: from its PKG-INFO, or else as setuptools makes it."""

from __future__ import annotations

import configparser
import contextlib
import io
import json
import os
import shutil
from dataclasses import dataclass
from email.parser import Parser
from pathlib import Path
from typing import Any

from setuptools import build_meta

from cubinet.core import manifest
from cubinet.core.errors import InputError
from cubinet.pack.steps.project import enter_copy

_SOURCES = ("pyproject.toml", "setup.py", "setup.cfg")


@dataclass(frozen=True)
class Arguments:
    files: dict[str, str]
    """One of `_SOURCES` or a PKG-INFO, and what it may name, by path."""
    version: str
    """The value of `--wheel_version`, or empty."""
    library: str
    provider: str
    """These two outputs hold arguments for the steps `library` and `provider`. The second has only
    the version and the licence, so that a new readme repacks no provider."""


def run(arguments: Arguments) -> None:
    written = [path for path in arguments.files if os.path.basename(path) == "PKG-INFO"]
    if arguments.files.keys().isdisjoint(_SOURCES) and not written:
        names = ", ".join([*_SOURCES, "PKG-INFO"])
        raise InputError(f"`metadata` must list one of {names}, in its Bazel package")
    outputs = {name: Path(getattr(arguments, name)).absolute() for name in ("provider", "library")}
    with enter_copy(arguments.files):
        info = _from_sdist(Path(min(written, key=len))) if written else _dist_info()
        core = (info / "METADATA").read_text("utf-8")
        points = configparser.ConfigParser(delimiters="=", interpolation=None)
        points.optionxform = str  # type: ignore[assignment,method-assign]
        points.read(info / "entry_points.txt", "utf-8")
        licenses = {
            str(path.relative_to(info)): path.read_bytes().hex()
            for path in sorted(info.glob("licenses/**/*"))
            if path.is_file()
        }
    fields = Parser().parsestr(core)
    version = arguments.version or fields["Version"]
    # setuptools reports this version when it cannot find the real one.
    if version == "0.0.0":
        raise InputError(
            "`metadata` gives no version that can be read under Bazel; state one, or pass "
            "--wheel_version"
        )
    provider = {"version": version, "license": fields.get("License-Expression", "")}
    entry_points = {group: dict(points[group]) for group in points.sections()}
    library = {"core": core, "entry_points": entry_points, "licenses": licenses}
    outputs["provider"].write_text(json.dumps({"project": provider}))
    outputs["library"].write_text(json.dumps({"project": provider | library}))


def _from_sdist(core: Path) -> Path:
    """Lays out a `.dist-info` folder from what setuptools has written into an sdist."""
    (info := Path(".metadata")).mkdir()
    shutil.copyfile(core, info / "METADATA")
    for points in Path().glob("**/*.egg-info/entry_points.txt"):
        shutil.copyfile(points, info / points.name)
    for name in Parser().parsestr(core.read_text("utf-8")).get_all("License-File", []):
        manifest.check_path(name)
        root = core.parent.parent if core.parent.suffix == ".egg-info" else core.parent
        if not (root / name).is_file():
            raise InputError(f"PKG-INFO names a missing file: {name}. {_REMEDY}")
        (info / "licenses" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / name, info / "licenses" / name)
    return info


def _dist_info() -> Path:
    os.mkdir(".metadata")
    messages = io.StringIO()
    # As under pip, a setup.py without a pyproject.toml may import the files beside it.
    backend: Any = build_meta if os.path.exists("pyproject.toml") else build_meta.__legacy__
    try:
        with contextlib.redirect_stdout(messages), contextlib.redirect_stderr(messages):
            name = backend.prepare_metadata_for_build_wheel(".metadata")
    except ModuleNotFoundError as error:
        raise InputError(
            f"setup.py imports {error.name}, which Bazel's Python lacks. Give `metadata` the "
            "PKG-INFO of an sdist instead, or that of `python setup.py egg_info`"
        ) from None
    except (Exception, SystemExit) as error:
        raise InputError(f"setuptools cannot read the project: {error}. {_REMEDY}") from None
    # setuptools only warns of a readme or licence that is missing.
    for line in messages.getvalue().splitlines():
        if "cannot be found" in line or "Cannot find any files" in line or "did not match" in line:
            raise InputError(f"the project names a missing file: {line.strip()}. {_REMEDY}")
    return Path(".metadata", name)


_REMEDY = "List each file that it names in `metadata`"
