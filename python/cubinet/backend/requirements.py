"""What a wheel that pip builds must require, so that its kernels load."""

from __future__ import annotations

from collections.abc import Iterable
from email.parser import Parser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cubinet.backend import config
from cubinet.core.errors import InputError
from cubinet.core.manifest import Artifact, Listing


def check(stated: list[str], index: Listing) -> None:
    """Installers may read pyproject.toml and never see a requirement that a backend adds."""
    present = _names(text for text in stated if "extra" not in str(Requirement(text).marker))
    if "needs" not in index.header:
        if "cubinet" not in present:
            raise InputError(
                "the kernels need cubinet to load them; add `cubinet @ URL`, with the URL from "
                "[build-system], to `dependencies` in pyproject.toml, or set `standalone = True`"
            )
    elif absent := [text for text in index.header["needs"] if not _names([text]) <= present]:
        raise InputError(
            f"the library's loader needs {', '.join(absent)}; add that to `dependencies` in "
            "pyproject.toml"
        )


def pins(artifacts: Iterable[Artifact]) -> list[str]:
    """The torch that modules on its whole API were built for, unless there are several."""
    versions = {artifact.requires.get("torch", "") for artifact in artifacts}
    pinned = [f"torch{version}" for version in versions if version.startswith("==")]
    return pinned if len(pinned) == 1 else []


def of_editable(root: Path) -> list[str]:
    """An editable install needs the cubinet that built it, even if the library is standalone."""
    listed = config.pyproject(root).get("build-system", {}).get("requires", [])
    return [text for text in listed if _names([text]) == {"cubinet"}]


def added(metadata: str, requires: list[str]) -> str:
    """The text of a METADATA file, with those of some requirements that it lacks."""
    stated = set(map(Requirement, Parser().parsestr(metadata).get_all("Requires-Dist", [])))
    stated_urls = {own.name for own in stated if own.url}
    new = [r for r in map(Requirement, requires) if r not in stated and r.name not in stated_urls]
    first, _, rest = metadata.partition("\n")
    return "\n".join([first, *(f"Requires-Dist: {requirement}" for requirement in new), rest])


def _names(requirements: Iterable[str]) -> set[str]:
    return {canonicalize_name(Requirement(text).name) for text in requirements}
