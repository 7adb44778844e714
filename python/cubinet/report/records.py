"""Copies what reports need out of the output base, before another build overwrites it."""

from __future__ import annotations

import contextlib
import json
import re
from pathlib import Path
from typing import Any

from cubinet.core.errors import FormatError
from cubinet.report.graph import FRESH, Build

KINDS = ("usage", "resources", "facts")
_KERNEL = re.compile(r"[^/]+/kernels/([^/]+)/\w+(?:\.\w+)?\.(?:so|cubin|ptx)")


def collect(build: Build, execroot: Path) -> None:
    """A file that stayed in a remote cache is passed over, and looked for again next time."""
    for _, action in build.members():
        for path, digest in action.outputs.items():
            kind = path.rpartition(".")[2]
            if not digest or (action.outcome == FRESH and kind in action.records):
                continue
            with contextlib.suppress(FileNotFoundError):
                if kind == "whl" and action.step.endswith("Wheel"):
                    action.records[kind] = _wheel(execroot / path)
                elif kind in KINDS and "/_cubinet/" in path:
                    with open(f"{execroot}/{path}", "rb") as file:
                        action.records[kind] = _checked(json.load(file), path)


def _checked(record: dict[str, Any], path: str) -> dict[str, Any]:
    if record["format"] != 1:
        raise FormatError(
            f"{path} has format {record['format']}; use the cubinet that MODULE.bazel names"
        )
    return record


def _wheel(path: Path) -> dict[str, Any]:
    import zipfile

    parts: dict[str, dict[str, int]] = {}
    with zipfile.ZipFile(path) as wheel:
        for member in wheel.infolist():
            part = parts.setdefault(_part(member.filename), {"files": 0, "bytes": 0, "unpacked": 0})
            part["files"] += 1
            part["bytes"] += member.compress_size
            part["unpacked"] += member.file_size
    return {"name": path.name, "bytes": path.stat().st_size, "parts": parts}


def _part(member: str) -> str:
    if match := _KERNEL.fullmatch(member):
        return f"kernel {match[1]}"
    if ".dist-info/" in member:
        return "metadata"
    if member.endswith((".py", ".pyi")):
        return "Python code"
    folders = member.split("/")[1:-1]
    return f"{folders[0]}/" if folders else "other files"
