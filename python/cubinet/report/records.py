"""Copies what reports need out of the output base, before another build overwrites it."""

from __future__ import annotations

import contextlib
import json
import re
from pathlib import Path
from typing import Any

from cubinet.core.errors import FormatError
from cubinet.report.graph import FRESH, Build
from cubinet.report.spawns import DIGITS

# The extensions of the files that reports read, each with a name that it adds to the records.
KINDS = {"record": "usage", "recipe": "reached"}
_RECORD_FORMAT = 1
_KERNEL = re.compile(r"[^/]+/kernels/([^/]+)/\w+(?:\.\w+)?\.(?:so|cubin|ptx)")


def collect(build: Build, execroot: Path) -> None:
    """A file that stayed in a remote cache is passed over, and looked for again next time."""
    for _, action in build.members():
        for path, digest in action.outputs.items():
            kind = path.rpartition(".")[2]
            if not digest or (action.outcome == FRESH and KINDS.get(kind, kind) in action.records):
                continue
            with contextlib.suppress(FileNotFoundError):
                if kind == "whl" and action.step.endswith("Wheel"):
                    action.records[kind] = _wheel(execroot / path)
                elif kind in KINDS and "/_cubinet/" in path:
                    with open(f"{execroot}/{path}", "rb") as file:
                        fields = json.load(file)
                    action.records.update(
                        (_reached if kind == "recipe" else _checked)(fields, path)
                    )


def _checked(record: dict[str, Any], path: str) -> dict[str, Any]:
    if (version := record.pop("format")) != _RECORD_FORMAT:
        raise FormatError(f"{path} has format {version}; use the cubinet that MODULE.bazel names")
    return record


def _reached(recipe: dict[str, Any], _: str) -> dict[str, Any]:
    """The files that each source of a scan reaches."""
    reached = {
        unit["source"]: {path: digest[:DIGITS] for path, digest in unit["files"].items()}
        for unit in recipe["units"]
    }
    return {"reached": reached}


def _wheel(path: Path) -> dict[str, Any]:
    import zipfile

    parts: dict[str, dict[str, int]] = {}
    with zipfile.ZipFile(path) as wheel:
        for member in wheel.infolist():
            part = parts.setdefault(
                _category(member.filename), {"files": 0, "bytes": 0, "unpacked": 0}
            )
            part["files"] += 1
            part["bytes"] += member.compress_size
            part["unpacked"] += member.file_size
    return {"name": path.name, "bytes": path.stat().st_size, "parts": parts}


def _category(member: str) -> str:
    if match := _KERNEL.fullmatch(member):
        return f"kernel {match[1]}"
    if ".dist-info/" in member:
        return "metadata"
    if member.endswith((".py", ".pyi")):
        return "Python code"
    folders = member.split("/")[1:-1]
    return f"{folders[0]}/" if folders else "other files"
