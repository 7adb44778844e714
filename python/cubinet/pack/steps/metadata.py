"""Has setuptools read a library's pyproject.toml."""

from __future__ import annotations

import configparser
import contextlib
import io
import json
import os
from dataclasses import dataclass
from email.parser import Parser
from pathlib import Path

from setuptools import build_meta

from cubinet.core.errors import InputError
from cubinet.pack.steps.project import enter_copy


@dataclass(frozen=True)
class Arguments:
    files: dict[str, str]
    """pyproject.toml and what it may name, by path."""
    version: str
    """The value of `--wheel_version`, or empty."""
    library: str
    provider: str
    """These two outputs hold arguments for the steps `library` and `provider`. The second has only
    the version and the licence, so that a new readme repacks no provider."""


def run(arguments: Arguments) -> None:
    if "pyproject.toml" not in arguments.files:
        raise InputError("`metadata` must list a pyproject.toml of the same Bazel package")
    outputs = {name: Path(getattr(arguments, name)).absolute() for name in ("provider", "library")}
    with enter_copy(arguments.files):
        info = _dist_info()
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
            "pyproject.toml gives no version that can be read under Bazel; state one, or pass "
            "--wheel_version"
        )
    provider = {"version": version, "license": fields.get("License-Expression", "")}
    entry_points = {group: dict(points[group]) for group in points.sections()}
    library = {"core": core, "entry_points": entry_points, "licenses": licenses}
    outputs["provider"].write_text(json.dumps({"project": provider}))
    outputs["library"].write_text(json.dumps({"project": provider | library}))


def _dist_info() -> Path:
    os.mkdir(".metadata")
    messages = io.StringIO()
    try:
        with contextlib.redirect_stdout(messages), contextlib.redirect_stderr(messages):
            name = build_meta.prepare_metadata_for_build_wheel(".metadata")
    except (Exception, SystemExit) as error:
        raise InputError(f"setuptools cannot read pyproject.toml: {error}. {_REMEDY}") from None
    # setuptools only warns of a readme or licence that is missing.
    for line in messages.getvalue().splitlines():
        if "cannot be found" in line or "Cannot find any files" in line or "did not match" in line:
            raise InputError(f"pyproject.toml names a missing file: {line.strip()}. {_REMEDY}")
    return Path(".metadata", name)


_REMEDY = "List each file that it names in `metadata`"
