"""A lock: the exact packages of one part, and which of their files the part keeps."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from cubinet.core import keys
from cubinet.core.errors import OWNER, FormatError

FORMAT = 1


@cache
def builtin_locks() -> dict[str, Path]:
    """The locks that come with cubinet, by name. Each vendor and binding keeps its own."""
    package = Path(__file__).parents[1]
    folders = [
        package / "provision",
        *(package / "vendors").iterdir(),
        *(package / "bindings").iterdir(),
    ]
    paths = (path for folder in folders for path in folder.glob("locks/*.json"))
    return dict(sorted((path.stem, path) for path in paths))


@dataclass(frozen=True)
class Lock:
    channel: str = "conda-forge"
    subdir: str = "linux-64"
    """The conda platform for which `specs` are solved."""
    specs: list[str] = field(default_factory=list)
    """What `cubinet lock` solves, with dependencies, to fill `conda`."""
    only: list[str] = field(default_factory=lambda: ["*"])
    """Globs for the names of the solved packages to pin. The others are not downloaded."""
    conda: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each `subdir/name-version-build.conda`."""
    machine: str = ""
    """The CPU that the wheels are for. Empty for that of the installing machine."""
    pypi: dict[str, list[str]] = field(default_factory=dict)
    """The SHA-256 of the wheels of each `name==version`. They unpack into `site-packages`."""
    sdist: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of the source package of each `name==version`. It unpacks into the root."""
    keep: list[str] = field(default_factory=lambda: ["*"])
    drop: list[str] = field(default_factory=list)
    move: dict[str, str] = field(default_factory=dict)
    """Maps the start of a kept file's path to its replacement. The first match wins."""
    facts: dict[str, Any] = field(default_factory=dict)
    """What the rules and the JIT need to know of the part: versions, and where its tools lie."""

    @classmethod
    def read(cls, path: Path) -> Lock:
        try:
            fields = json.loads(path.read_bytes())
            if (version := fields.pop("format")) != FORMAT:
                raise FormatError(f"{path} has format {version}, not {FORMAT}; upgrade {OWNER}")
            return cls(**fields)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise FormatError(f"{path} is not a lock ({error!r}); see docs/toolchains.md") from None

    def write(self, path: Path) -> None:
        path.write_text(self.dumps())

    def dumps(self) -> str:
        blank = asdict(Lock())
        fields = {name: value for name, value in asdict(self).items() if value != blank[name]}
        channel = {"channel": self.channel} if self.conda else {}
        return json.dumps({"format": FORMAT, **channel, **fields}, indent=2) + "\n"

    @property
    def digest(self) -> str:
        """A digest of the fields that decide which files the part has."""
        fields = [self.conda, self.pypi, self.keep, self.drop, self.move]
        return keys.digest_value(fields + [self.sdist] * bool(self.sdist))
