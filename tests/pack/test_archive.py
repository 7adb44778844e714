"""Members that were compressed beforehand, and members larger than the packer's memory."""

import random
import tracemalloc

import pytest
from packaging.metadata import Metadata
from wheel.wheelfile import WheelFile

from cubinet.build import deflated
from cubinet.pack import archive

METADATA = Metadata.from_raw({"metadata_version": "2.4", "name": "lib", "version": "1"})


def pack(folder, members):
    archive.write(str(folder), METADATA, "any", members, {}, 2048)
    return next(folder.glob("*.whl"))


def test_a_copied_member_gives_the_same_wheel(tmp_path):
    contents = {"empty": b"", "größe.h": b"text\n" * 999, "so": random.Random(0).randbytes(3 << 20)}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    deflated.write(tmp_path / "all.zip", {name: tmp_path / name for name in contents})
    copies = {f"lib/{name}": member for name, member in deflated.read(tmp_path / "all.zip").items()}
    wheel = pack(tmp_path / "copied", copies)
    plain = pack(tmp_path / "plain", {f"lib/{name}": data for name, data in contents.items()})
    assert wheel.read_bytes() == plain.read_bytes()
    with WheelFile(wheel) as checked:
        assert {name: checked.read(f"lib/{name}") for name in contents} == contents


@pytest.mark.parametrize("beforehand", [False, True])
def test_packing_streams(tmp_path, beforehand):
    (member := tmp_path / "large").write_bytes(random.Random(0).randbytes(24 << 20))
    if beforehand:
        deflated.write(tmp_path / "large.zip", {"large": member})
        member = deflated.only(tmp_path / "large.zip")
    tracemalloc.start()
    try:
        wheel = pack(tmp_path / "out", {"lib/large": member})
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 << 20 < wheel.stat().st_size
