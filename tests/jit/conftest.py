import os
import shutil
from pathlib import Path

import pytest

from cubinet import settings
from cubinet.provision import parts
from jit.libraries import Installed, Sources
from loader.fixtures import isolated, mirror, python, store  # noqa: F401


@pytest.fixture(scope="session")
def locked_parts():
    """The folder of the real cache in which all that the locked toolchain needs is installed."""
    for name in ("cuda-13.0", "gcc-13"):
        parts.builtin(name)
    return settings.cache_dir() / "parts"


@pytest.fixture
def wheels(locked_parts, isolated, monkeypatch, tmp_path):  # noqa: F811
    """A library wheel and no provider, with the locked toolchain and an empty store."""
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/parts").symlink_to(locked_parts)
    (tmp_path / "tmp").mkdir()
    for name in ("CUBINET_DISABLE_JIT", "CUDA_HOME", "CUDA_PATH", "CUDAHOSTCXX", "CXX", "MAX_JOBS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CUBINET_JIT_TOOLKIT", "locked")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return Sources(isolated)


@pytest.fixture
def installed(wheels, monkeypatch, tmp_path):
    """The locked parts, posing as a toolkit and a g++ that the user installed."""
    tools = Installed(tmp_path / "my tools")
    monkeypatch.delenv("CUBINET_JIT_TOOLKIT")
    monkeypatch.setenv("CUDA_HOME", str(tools.cuda))
    monkeypatch.setenv("CXX", str(tools.cxx))
    yield tools
    tools.gate.unlink(missing_ok=True)
    shutil.rmtree(tools.cuda, ignore_errors=True)


@pytest.fixture
def results(store):  # noqa: F811
    """Lists the compiled files in the store."""

    def listing():
        files = Path(store.entries).glob("jit-v1-*/*")
        return sorted((f for f in files if f.name != "record.json"), key=os.path.getmtime)

    return listing
