"""Wheels that would pass their size limit."""

import random
import zipfile
from pathlib import Path

import pytest

from cubinet.core.errors import CubinetError
from cubinet.pack.project import Platform, Project
from cubinet.pack.steps import provider
from workspace import run_python

LOAD_ALL = """
    import cubinet
    print([cubinet.Library("big").load(f"m{n}").number() for n in range(5)])
"""


@pytest.fixture(scope="module")
def built(workspace, large_modules):
    mirror = workspace.bin / "parts/wheels/mirror"
    rules = f"""
        kernel_wheels(name = "wheels", package = "big", version = "1", size_limit_mb = 1,
                      kernels = {large_modules}, mirrors = ["{mirror.as_uri()}"])
    """
    workspace.write({"BUILD.bazel": rules}, "parts")
    workspace.build("//parts:wheels", "//parts:wheels.runtime")
    return workspace.bin / "parts/wheels"


def test_the_usual_name_installs_every_part(built, workspace, pip_install, tmp_path):
    wheels = list(built.glob("jit_cache_sm80/*.whl"))
    assert sorted(path.name.partition("-")[0] for path in wheels) == [
        f"big_jit_cache_sm80{part}" for part in ("", "_part1", "_part2")
    ]
    assert all(path.stat().st_size <= 1 << 20 for path in wheels)
    site = pip_install("big-jit-cache-sm80", built / "jit_cache_sm80")
    library = workspace.install("parts", tmp_path / "library", ["library"])
    loaded = run_python(LOAD_ALL, site, library, CUBINET_OFFLINE="1", **isolated(tmp_path))
    assert loaded == "[0, 1, 2, 3, 4]"


def test_mirror_and_runfiles_hold_every_part(built, workspace, tmp_path):
    library = workspace.install("parts", tmp_path / "library", ["library"])
    assert run_python(LOAD_ALL, library, **isolated(tmp_path)) == "[0, 1, 2, 3, 4]"
    assert len(list(built.with_name("wheels.runtime").glob("*/kernels/*/*.so"))) == 5


def isolated(tmp_path):
    return {
        "CUBINET_CACHE_DIR": str(tmp_path / "cache"),
        "CUBINET_DEVICE_ARCH": "8.0",
        "CUBINET_DISABLE_JIT": "1",
    }


def test_many_small_files(tmp_path):
    """Their names and manifest lines outweigh their content."""
    rng = random.Random(0)
    files = {rng.randbytes(60).hex(): rng.randbytes(100) for _ in range(4000)}
    wheels = pack_files(tmp_path, files)
    assert len(wheels) > 1
    assert all(path.stat().st_size <= 1 << 20 for path in wheels)
    names = [name for path in wheels for name in zipfile.ZipFile(path).namelist()]
    assert sorted(Path(name).name for name in names if "/files/" in name) == sorted(files)


def test_only_the_compressed_size_counts(tmp_path):
    assert len(pack_files(tmp_path, dict.fromkeys("abc", bytes(2 << 20)))) == 1


def test_one_file_past_the_limit(tmp_path):
    files = {"small": b"1", "huge": random.Random(0).randbytes(3 << 19)}
    with pytest.raises(CubinetError, match=r"past the limit of 1 MiB.*\n +1.5 MiB  \S+/huge\n"):
        pack_files(tmp_path, files)
    assert not list(tmp_path.rglob("*.whl"))


def pack_files(tmp_path, files):
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    project = {"package": "big", "version": "1", "summary": "", "license": "", "size_limit_mb": 1}
    platform = Platform("CUDA", "13.0", "cu130", "2.28", "x86_64", "cu13")
    paths = {name: str(tmp_path / name) for name in files}
    stated, output = Project(**project, requires=[], extras={}), str(tmp_path / "wheels")
    provider.run(provider.Arguments(stated, platform, "cubin", paths, [], output))
    return list(tmp_path.glob("wheels/*.whl"))
