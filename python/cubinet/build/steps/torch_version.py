"""Checks the version that the manifest will claim against torch's headers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from cubinet.core.errors import InputError
from cubinet.core.versions import release


@dataclass(frozen=True)
class Arguments:
    root: str
    version: str
    output: str
    """It stays empty."""


def run(arguments: Arguments) -> None:
    headers = Path(arguments.root).glob("**/torch/**/version.h")
    pattern = re.compile(r'#define TORCH_VERSION[\s\\]+"([\d.]+)')
    found = {version for path in headers for version in pattern.findall(path.read_text())}
    if set(map(release, found)) != {release(arguments.version)}:
        raise InputError(
            f"torch_headers has the version {arguments.version}, but its headers are those of "
            f"{' and '.join(sorted(found)) or 'no torch'}; correct `version` or `root`"
        )
    Path(arguments.output).touch()
