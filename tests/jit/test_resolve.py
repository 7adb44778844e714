"""The JIT's place among the other sources, and its errors."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cubinet
from cubinet.cli import main
from jit.libraries import KERNEL, NUMBERED
from loader import modules
from sass import sass


def test_a_module_for_another_gpu_does_not_shadow_the_jit(wheels, caplog, monkeypatch):
    wheels.source()
    wheels.build(1, "sm_90")
    assert cubinet.Library(wheels.package).load("k").value() == 7
    assert "holds sm_90, and no image for 8.0" in caplog.text
    monkeypatch.setenv("CUBINET_DEVICE_ARCH", "9.0")
    assert cubinet.Library(wheels.package).load("k").value() == 1


def test_four_failures_are_four_errors(wheels, monkeypatch, tmp_path):
    wheels.source("int broken = ;", supports=["80"])

    def failure(**environment):
        with monkeypatch.context() as patch, pytest.raises(cubinet.CubinetError) as caught:
            for name, value in environment.items():
                patch.setenv(name, value)
            cubinet.Library(wheels.package).load("k")
        return caught.type, str(caught.value)

    kind, message = failure(CUBINET_DEVICE_ARCH="9.0")
    assert kind is cubinet.NoArtifactError and "support only 80" in message
    kind, message = failure(CUBINET_DISABLE_JIT="1")
    assert kind is cubinet.JitDisabledError and "unset it, or run `cubinet prebuild`" in message
    kind, message = failure(CUBINET_JIT_TOOLKIT="installed", CUDA_HOME=str(tmp_path))
    assert kind is cubinet.NoCompilerError and f"no nvcc in {tmp_path}" in message
    assert "CUBINET_JIT_TOOLKIT=locked" in message
    kind, message = failure()
    assert kind is cubinet.CompileError and "k.cc:1:14: error: expected primary" in message


def test_without_a_gpu_the_error_names_the_stand_in(wheels, python, tmp_path):
    wheels.source()
    no_gpu = modules.driver(tmp_path, []) | {"CUBINET_DEVICE_ARCH": ""}
    assert "CUBINET_DEVICE_ARCH=9.0" in python.start("library.load('k')", **no_gpu).communicate()[1]


def test_an_image_prebuilds_and_serves_with_no_compiler(wheels, installed, python, tmp_path):
    wheels.source()
    assert main(["prebuild", wheels.package, "--device", "9.0"]) == 0
    calls = installed.calls()
    load = "print(library.load('k').value())"
    assert python(load, CUBINET_DEVICE_ARCH="9.0", CUDA_HOME=str(tmp_path), PATH="") == "7"
    installed.append("bin/ptxas", b"\0")
    assert python(load, CUBINET_DEVICE_ARCH="9.0", CUBINET_DISABLE_JIT="1") == "7"
    assert "JitDisabledError" in python.start(load, CUBINET_DISABLE_JIT="1").communicate()[1]
    assert installed.calls() == calls


def test_a_store_that_cannot_be_written_serves_another_toolchains_result(
    wheels, installed, store, monkeypatch
):
    wheels.source(NUMBERED, params={"n": [1, 2]})
    cubinet.Library(wheels.package).prebuild(n=1)
    monkeypatch.setenv("CUBINET_JIT_TOOLKIT", "locked")
    # Modes would not stop root.
    shutil.rmtree(store.locks)
    Path(store.locks).touch()
    assert cubinet.Library(wheels.package).load("k", n=1).value() == 1
    with pytest.raises(cubinet.StoreError, match="CUBINET_CACHE_DIR"):
        cubinet.Library(wheels.package).load("k", n=2)


def test_an_earlier_result_comes_before_the_mirror(wheels, mirror):
    wheels.source()
    cubinet.Library(wheels.package).load("k")
    wheels.build(1)
    wheels.move_to_mirror(mirror)
    assert cubinet.Library(wheels.package).load("k").value() == 7
    assert not mirror.requests


def test_each_gpu_gets_its_own_cubin_or_else_ptx(wheels, monkeypatch):
    wheels.source(KERNEL, binding="")

    def cubin(device):
        monkeypatch.setenv("CUBINET_DEVICE_ARCH", device)
        return cubinet.Library(wheels.package).cubin("k")

    assert [*sass(cubin("8.0")), *sass(cubin("8.9"))] == ["sm_80", "sm_89"]
    assert ".target sm_121\n" in cubin("20.0").read_text()


def test_the_locked_toolchain_is_not_downloaded_offline(wheels, monkeypatch, tmp_path):
    wheels.source()
    (tmp_path / "cache/parts").unlink()
    monkeypatch.setenv("CUBINET_OFFLINE", "1")
    with pytest.raises(cubinet.NoCompilerError, match="CUBINET_OFFLINE is set"):
        cubinet.Library(wheels.package).load("k")


def test_doctor_tells_what_would_be_compiled(wheels, installed, tmp_path):
    wheels.source(NUMBERED, params={"n": [1, 2]})
    cubinet.Library(wheels.package).load("k", n=1)

    def doctor(**env):
        command = [sys.executable, "-m", "cubinet", "doctor", wheels.package, "--json"]
        report = json.loads(subprocess.check_output(command, env=os.environ | env))
        variants = report["libraries"][0]["kernels"][0]["variants"]
        return report["toolkit"], [f"{v['outcome']}: {v['reason']}" for v in variants]

    toolkit, (first, second) = doctor()
    nvcc = f"{installed.cuda}/bin/nvcc"
    assert toolkit == {"version": "13.0", "nvcc": nvcc, "cxx": str(installed.cxx)}
    assert first.startswith("load: JIT result")
    assert second == "compile: for sm_80 with CUDA 13.0"
    assert "CUBINET_DISABLE_JIT" in doctor(CUBINET_DISABLE_JIT="1")[1][1]
    assert "no nvcc" in doctor(CUDA_HOME=str(tmp_path))[1][1]
    assert "driver stops at CUDA 12.8" in doctor(**modules.driver(tmp_path, [80], 12080))[1][1]
