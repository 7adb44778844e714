"""Writes the one wheel that pip gets: that of setuptools, with the kernels added."""

from __future__ import annotations

import itertools
import re
import sys
from collections.abc import Iterable
from email.message import Message
from email.parser import BytesParser
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipInfo

from wheel.wheelfile import WheelFile

from cubinet.backend import requirements
from cubinet.core import manifest


def metadata(base: Path) -> Message:
    """That of setuptools' wheel."""
    with WheelFile(base) as wheel:
        return BytesParser().parsebytes(wheel.read(f"{wheel.dist_info_path}/METADATA"))


def tag(base: Path, providers: list[Path], artifacts: list[manifest.Artifact]) -> str:
    """The wheel's tag: the narrowest that setuptools' wheel or any provider needs."""
    python, abi, platform = base.stem.split("-")[-3:]
    for path in providers:
        if platform == "any":
            platform = path.stem.rpartition("-")[2]
    if any(artifact.python for artifact in artifacts):
        python = abi = f"cp{sys.version_info[0]}{sys.version_info[1]}"
    return f"{python}-{abi}-{platform}"


def write(
    base: Path,
    package: str,
    tag: str,
    added: Iterable[tuple[str, bytes]],
    requires: list[str],
    folder: str,
) -> str:
    """Returns the file's name. Where both have a file, that of setuptools stays."""
    name = "-".join([*base.stem.split("-")[:-3], tag]) + ".whl"
    Path(folder).mkdir(parents=True, exist_ok=True)
    with WheelFile(base) as source, WheelFile(Path(folder, name), "w") as wheel:
        own = {info.filename: info for info in source.infolist()}
        del own[source.record_path]
        tags, points = (f"{source.dist_info_path}/{n}" for n in ("WHEEL", "entry_points.txt"))
        changed = {tags: _retagged(source.read(tags).decode(), tag)}
        core = f"{source.dist_info_path}/METADATA"
        changed[core] = requirements.added(source.read(core).decode(), requires)
        changed[points] = source.read(points).decode() + "\n" if points in own else ""
        changed[points] += f"[{manifest.LIBRARY_GROUP}]\n{package} = {package}\n"
        for path, content in itertools.chain(
            ((path, content) for path, content in added if path not in own),
            ((path, source.read(path)) for path in own if path not in changed),
            ((path, text.encode()) for path, text in changed.items()),
        ):
            info = ZipInfo(path)
            info.external_attr = own[path].external_attr if path in own else 0o100644 << 16
            info.compress_type = ZIP_DEFLATED
            wheel.writestr(info, content)
    return name


def _retagged(text: str, tag: str) -> str:
    kept = re.sub(r"(?m)^(Tag|Root-Is-Purelib):.*\n", "", text).rstrip()
    return f"{kept}\nRoot-Is-Purelib: {str(tag.endswith('-any')).lower()}\nTag: {tag}\n"
