"""Writes one wheel, with the same bytes on every machine.

This is the one place that uses private names of `zipfile` and `wheel`. Locks pin both.
"""

from __future__ import annotations

import os
import re
import struct
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from packaging.metadata import Metadata
from packaging.utils import canonicalize_name
from wheel.wheelfile import WheelFile

from cubinet.build import deflated
from cubinet.build.scanned import Content
from cubinet.core import manifest
from cubinet.core.errors import CubinetError

File = Path | deflated.Member
Members = dict[str, bytes | Content | File]

_BLOCK = 1 << 20
_LOCAL_HEADER = struct.Struct("<26xHH")


class _Wheel(WheelFile):
    def writestr(self, member: str | ZipInfo, data: str | bytes, *_: object) -> None:  # type: ignore[override]
        """Gives every member, RECORD too, the same modification time and permissions."""
        name = member if isinstance(member, str) else member.filename
        super().writestr(deflated.entry(name), data)

    def stream(self, name: str, file: File) -> None:
        """Adds a file block by block. `WheelFile.write` would read all of it into memory."""
        if isinstance(file, Path):
            digest = deflated.add(self, name, file)
        else:
            self._copy(name, file)
            digest = file.digest
        encoded = urlsafe_b64encode(bytes.fromhex(digest)).rstrip(b"=").decode()
        self._file_hashes[name] = ("sha256", encoded)  # type: ignore[assignment]
        self._file_sizes[name] = self.getinfo(name).file_size

    def _copy(self, name: str, member: deflated.Member) -> None:
        """Copies a member's compressed bytes as they are. zipfile has no public way to do that."""
        assert self.fp
        info, was = deflated.entry(name), member.info
        info.CRC, info.file_size, info.compress_size = was.CRC, was.file_size, was.compress_size
        info.flag_bits = was.flag_bits
        info.header_offset = self.fp.tell()
        self.fp.write(info.FileHeader())
        with open(member.archive, "rb") as source:
            source.seek(was.header_offset)
            source.seek(sum(_LOCAL_HEADER.unpack(source.read(_LOCAL_HEADER.size))), os.SEEK_CUR)
            for left in range(was.compress_size, 0, -_BLOCK):
                self.fp.write(source.read(min(left, _BLOCK)))
        self.filelist.append(info)
        self.NameToInfo[name] = info
        self.start_dir = self.fp.tell()


def read(folders: Iterable[str]) -> Iterator[WheelFile]:
    """The wheels in some folders. Reading a member checks it against RECORD."""
    for folder in folders:
        for path in sorted(Path(folder).glob("*.whl")):
            with WheelFile(path) as wheel:
                yield wheel


def listing(wheel: ZipFile, below_package: str) -> manifest.Listing:
    """The index or the manifest of a wheel."""
    (name,) = (name for name in wheel.namelist() if name.partition("/")[2] == below_package)
    return manifest.Listing(wheel.read(name), name)


def stem_of(metadata: Metadata) -> str:
    """The `name-version` that starts the names of a wheel and of its `.dist-info` folder."""
    return f"{canonicalize_name(metadata.name).replace('-', '_')}-{metadata.version}"


def write(
    folder: str,
    metadata: Metadata,
    platform: str,
    members: Members,
    entry_points: Mapping[str, Mapping[str, str]],
    size_limit_mb: int,
) -> None:
    stem = stem_of(metadata)
    path = Path(folder, f"{stem}-py3-none-{platform}.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    info = {
        "METADATA": _capitalized(str(metadata.as_rfc822())),
        "WHEEL": (
            "Wheel-Version: 1.0\nGenerator: cubinet\n"
            f"Root-Is-Purelib: {str(platform == 'any').lower()}\nTag: py3-none-{platform}\n"
        ),
        "entry_points.txt": "\n".join(
            f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in entries.items())
            for group, entries in entry_points.items()
        ),
    }
    with _Wheel(path, "w") as wheel:
        for name, content in sorted(members.items()):
            if isinstance(content, bytes):
                wheel.writestr(name, content)
            elif isinstance(content, Content):
                wheel.writestr(name, content.data)
            else:
                wheel.stream(name, content)
        for name, text in info.items():
            wheel.writestr(f"{stem}.dist-info/{name}", text)
        sizes = [(member.compress_size, member.filename) for member in wheel.infolist()]
    if (size := path.stat().st_size) > size_limit_mb << 20:
        raise too_large(path.name, size, size_limit_mb, sizes)


def _capitalized(metadata: str) -> str:
    """`packaging` writes the fields' names in lower case, and twine then finds none."""
    head, gap, body = metadata.partition("\n\n")
    return re.sub(r"(?m)^[a-z-]+:", lambda name: name[0].title(), head) + gap + body


def too_large(what: str, size: int, limit_mb: int, sizes: list[tuple[int, str]]) -> CubinetError:
    largest = "".join(f"\n  {n / 2**20:8.1f} MiB  {name}" for n, name in sorted(sizes)[:-6:-1])
    return CubinetError(
        f"{what} has {size / 2**20:.1f} MiB, past the limit of {limit_mb} MiB. The largest "
        f"files:{largest}\nSplit those targets, narrow --cuda_archs, or raise `size_limit_mb`"
    )
