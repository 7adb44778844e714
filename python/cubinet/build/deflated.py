"""Files that are compressed once, by the action that has them, and then copied into wheels.

They lie in a zip file, each with its SHA-256 as its comment. Nothing is held in memory whole.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

_BLOCK = 1 << 20


class Member(NamedTuple):
    archive: str
    info: ZipInfo

    @property
    def digest(self) -> str:
        return self.info.comment.decode()


def entry(name: str) -> ZipInfo:
    """Every member has one time and one mode."""
    info = ZipInfo(name)
    info.external_attr = 0o100644 << 16
    info.compress_type = ZIP_DEFLATED
    return info


def add(archive: ZipFile, name: str, file: str | os.PathLike[str]) -> str:
    """Compresses a file into an archive, and returns its digest."""
    info, digest = entry(name), hashlib.sha256()
    info.file_size = os.path.getsize(file)
    with open(file, "rb") as source, archive.open(info, "w") as target:
        while block := source.read(_BLOCK):
            digest.update(block)
            target.write(block)
    return digest.hexdigest()


def write(path: str, files: Mapping[str, str]) -> None:
    with ZipFile(path, "w") as archive:
        for name, file in files.items():
            digest = add(archive, name, file)
            archive.getinfo(name).comment = digest.encode()


def read(path: str) -> dict[str, Member]:
    with ZipFile(path) as archive:
        return {info.filename: Member(path, info) for info in archive.infolist()}


def only(path: str) -> Member:
    (member,) = read(path).values()
    return member
