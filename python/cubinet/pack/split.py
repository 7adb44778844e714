"""Splits a wheel that would pass its size limit into several."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.metadata import Metadata

from cubinet.pack import archive
from cubinet.pack.project import Platform, Project

# Generous room for a wheel's .dist-info, and for a member's zip headers and RECORD line.
_PER_WHEEL = 32 << 10
_PER_MEMBER = 256


class Member(NamedTuple):
    name: str
    file: archive.File
    record_size: int = 0
    """The bytes that its record adds to the manifest."""


class Share(NamedTuple):
    metadata: Metadata
    members: slice


def shares(
    project: Project, wheel: str, platform: Platform, members: Sequence[Member], header: bytes = b""
) -> list[Share]:
    """Divides the members among as many wheels as they need.

    The first wheel keeps the usual name, and requires the others, which are `<wheel>_part1`,
    `<wheel>_part2` and so on. `header` is what the first wheel holds besides its members.
    """
    limit = project.size_limit_mb << 20
    room = limit - _PER_WHEEL - len(zlib.compress(header))
    name = project.provider_metadata(wheel, platform).name
    extras = [_PER_MEMBER + 3 * len(member.name) + member.record_size for member in members]
    # An exact size costs a trial compression, and most wheels fit even if nothing compresses.
    sizes = [_size(member.file, exact=False) for member in members]
    if sum(sizes) + sum(extras) > room:
        sizes = [_size(member.file, exact=True) for member in members]
    if max(sizes, default=0) > limit:
        named = [(size, member.name) for size, member in zip(sizes, members, strict=True)]
        raise archive.too_large(f"One file of {name}", max(sizes), project.size_limit_mb, named)
    starts, used = [0], 0
    for at, (size, extra) in enumerate(zip(sizes, extras, strict=True)):
        if used and used + size + extra > room:
            starts.append(at)
            used = 0
        used += size + extra
    others = [f"{wheel}_part{number}" for number in range(1, len(starts))]
    metadata = [project.provider_metadata(wheel, platform, others)]
    metadata += [project.provider_metadata(other, platform) for other in others]
    return list(map(Share, metadata, map(slice, starts, [*starts[1:], None])))


def _size(file: archive.File, *, exact: bool) -> int:
    """The bytes that a file takes in a wheel. Without `exact`, an upper bound will do."""
    if not isinstance(file, Path):
        return file.info.compress_size
    if not exact:
        return file.stat().st_size * 1001 // 1000
    packer = zlib.compressobj()
    with file.open("rb") as source:
        blocks = iter(lambda: source.read(1 << 20), b"")
        return sum(len(packer.compress(block)) for block in blocks) + len(packer.flush())
