"""The fixtures of the loader's and the command line's tests."""

import os
import subprocess
import sys
import textwrap

import psutil
import pytest

from cubinet.store.entries import Store
from loader import modules
from loader.mirror import Mirror
from loader.wheels import Wheels

__all__ = ["isolated", "mirror", "python", "store", "wheels"]


def waits_for_a_lock(worker):
    """A worker leases an entry of the store just before it asks for the entry's lock."""
    return any(file.path.endswith("/leases") for file in psutil.Process(worker.pid).open_files())


@pytest.fixture
def isolated(tmp_path, monkeypatch):
    """An empty site folder and store, and a stand-in for an 8.0 GPU."""
    modules.compiler()  # It is in the real cache.
    for name in list(os.environ):
        if name.startswith(("CUBINET_", "RUNFILES_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.setenv("CUBINET_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("CUBINET_DEVICE_ARCH", "8.0")
    monkeypatch.setenv("CUBINET_DOWNLOAD_RETRIES", "0")
    monkeypatch.setenv("CUBINET_DISABLE_JIT", "1")
    return site


@pytest.fixture
def wheels(isolated):
    return Wheels(isolated)


@pytest.fixture
def store(isolated):
    return Store()


@pytest.fixture
def mirror(isolated, tmp_path):
    server = Mirror(tmp_path / "mirror")
    yield server
    server.stop()


class Python:
    """Runs code in new processes, where `library` is the library under test."""

    def __init__(self, package):
        self._prologue = f"import cubinet, os, sys\nlibrary = cubinet.Library({package!r})\n"
        self.started = []

    def start(self, code, **env):
        command = [sys.executable, "-u", "-c", self._prologue + textwrap.dedent(code)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.started.append(subprocess.Popen(command, env=os.environ | env, text=True, **pipes))
        return self.started[-1]

    def finish(self, process):
        output, errors = process.communicate(timeout=120)
        assert process.returncode == 0, errors
        return output.strip()

    def __call__(self, code, **env):
        return self.finish(self.start(code, **env))


@pytest.fixture
def python(wheels):
    runner = Python(wheels.package)
    yield runner
    for process in runner.started:
        with process:
            process.kill()
