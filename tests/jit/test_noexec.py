"""Folders on a file system that is mounted noexec, as /tmp and /dev/shm often are."""

import os
import subprocess
import sys

import pytest

MOUNT = 'mount -t tmpfs -o noexec none "$0" && cp -R "$1/." "$0" && shift && exec "$@"'


@pytest.fixture
def load(wheels, tmp_path):
    """Loads in a mount namespace of its own, in which a variable names a noexec folder."""
    folder, empty = tmp_path / "noexec", tmp_path / "empty"
    folder.mkdir()
    empty.mkdir()
    start = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, folder]
    if subprocess.run([*start, empty, "true"]).returncode:
        pytest.skip("this user may not mount a file system in a namespace")

    def run(variable, contents=empty):
        code = f"import cubinet; print(cubinet.Library({wheels.package!r}).load('k').value())"
        command = [*start, contents, sys.executable, "-c", code]
        env = os.environ | {variable: str(folder)}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        return done.stdout.strip() or done.stderr

    return run


def test_a_store(wheels, installed, load, tmp_path):
    wheels.source()
    problem = f"{tmp_path}/noexec/store-v1 is on a file system that is mounted noexec"
    assert f"{problem}. Set CUBINET_CACHE_DIR" in load("CUBINET_CACHE_DIR")


def test_a_locked_toolchain(wheels, load, tmp_path):
    wheels.source()
    problem = f"{tmp_path}/noexec/parts is on a file system that is mounted noexec"
    assert f"{problem}. Set CUBINET_CACHE_DIR" in load("CUBINET_CACHE_DIR")


def test_a_wheel(wheels, load, monkeypatch):
    monkeypatch.setenv("CUBINET_DISABLE_JIT", "1")
    wheels.kernel()
    wheels.build()
    assert "mounted noexec. Install its wheel on another" in load("PYTHONPATH", wheels.root)


def test_the_scratch_folder_does_no_harm(wheels, load):
    wheels.source()
    assert load("TMPDIR") == "7"
