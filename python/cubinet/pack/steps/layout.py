"""Packs a wheel for a library whose own loader finds its modules."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cubinet.build import deflated
from cubinet.core import manifest
from cubinet.pack import archive, split
from cubinet.pack.project import Platform, Project

_WHEEL = "{wheel}"


@dataclass(frozen=True)
class Arguments:
    project: Project
    platform: Platform
    wheel: str
    """The kind of wheel, such as `jit_cache_sm90a`."""
    members: dict[str, str]
    """The file for each path in the wheel: a deflated module, or with `requires` a plain file."""
    requires: list[str]
    """The kinds of the wheels that it requires."""
    output: str


def run(arguments: Arguments) -> None:
    project = arguments.project
    wheel, platform, requires = arguments.wheel, arguments.platform, arguments.requires
    files: list[tuple[str, archive.File]] = [
        (path, Path(file) if requires else deflated.only(file))
        for path, file in sorted(arguments.members.items())
    ]
    whole = project.provider_metadata(wheel, platform, requires)
    shares = [split.Share(whole, slice(None))]
    # Wheels that shared a folder would remove each other's files when they are upgraded.
    if not requires and all(_WHEEL in path for path, _ in files):
        sized = [split.Member(path.replace(_WHEEL, whole.name), file) for path, file in files]
        shares = split.shares(project, wheel, platform, sized)
    for metadata, share in shares:
        members: archive.Members = {
            path.replace(_WHEEL, metadata.name): file for path, file in files[share]
        }
        for path in members:
            manifest.check_path(path)
        tag = "any" if requires else platform.tag
        archive.write(arguments.output, metadata, tag, members, {}, project.size_limit_mb)
