"""Writes one wheel, with the same bytes on every machine."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipInfo

from packaging.metadata import Metadata
from packaging.utils import canonicalize_name
from wheel.wheelfile import WheelFile

from cubinet.core.errors import CubinetError

Members = dict[str, bytes | Path]


class _Wheel(WheelFile):
    def writestr(self, member: str | ZipInfo, data: str | bytes, *_: object) -> None:  # type: ignore[override]
        """Gives every member, RECORD too, one time and one mode."""
        info = ZipInfo(member if isinstance(member, str) else member.filename)
        info.external_attr = 0o100644 << 16
        info.compress_type = ZIP_DEFLATED
        super().writestr(info, data)


def read(folder: str) -> WheelFile:
    """The wheel in a folder. Reading a member checks it against RECORD."""
    (path,) = Path(folder).glob("*.whl")
    return WheelFile(path)


def write(
    folder: str,
    metadata: Metadata,
    platform: str,
    members: Members,
    entry_points: Mapping[str, Mapping[str, str]],
    size_limit_mb: int,
) -> None:
    stem = f"{canonicalize_name(metadata.name).replace('-', '_')}-{metadata.version}"
    path = Path(folder, f"{stem}-py3-none-{platform}.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    info = {
        "METADATA": str(metadata.as_rfc822()),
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
            wheel.writestr(name, content.read_bytes() if isinstance(content, Path) else content)
        for name, text in info.items():
            wheel.writestr(f"{stem}.dist-info/{name}", text)
        sizes = sorted((member.compress_size, member.filename) for member in wheel.infolist())
    if (size := path.stat().st_size) > size_limit_mb << 20:
        largest = "".join(f"\n  {part / 2**20:8.1f} MiB  {name}" for part, name in sizes[:-6:-1])
        raise CubinetError(
            f"{path.name} has {size / 2**20:.1f} MiB, past the limit of {size_limit_mb} MiB. Its "
            f"largest parts:{largest}\nShip the per-architecture wheels, narrow `prebuild` or "
            "--cuda_archs, or raise `size_limit_mb`"
        )
