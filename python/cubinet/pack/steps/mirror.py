"""Writes the provider wheels' files and manifests, each under its digest."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

from cubinet.pack import archive


@dataclass(frozen=True)
class Arguments:
    providers: list[str]
    """The wheels' folders."""
    output: str


def run(arguments: Arguments) -> None:
    folder = Path(arguments.output, "sha256")
    folder.mkdir(parents=True, exist_ok=True)
    for wheel in archive.read(arguments.providers):
        for name in wheel.namelist():
            if not name.partition("/")[0].endswith(".dist-info"):
                data = wheel.read(name)
                (folder / hashlib.sha256(data).hexdigest()).write_bytes(data)
