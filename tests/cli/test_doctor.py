import json
import os
import subprocess
import sys

from loader import modules
from loader.wheels import write


def test_what_each_variant_would_load_and_why(cli, wheels, tmp_path):
    wheels.kernel(n=[1, 2])
    path = wheels.build(1, "sm_80 sm_90", params={"n": 1})
    wheels.build(2, "sm_90", params={"n": 2})
    status, output, _ = cli("doctor", wheels.package)
    assert status == 0
    assert f"k(n=1): load: {wheels.package}_jit_cache 1.0 k/{path.name} (runs sm_80)" in output
    assert "holds sm_90, and no image for 8.0" in output
    report = json.loads(cli("doctor", wheels.package, "--json")[1])
    variants = report["libraries"][0]["kernels"][0]["variants"]
    assert [(v["outcome"], v["path"]) for v in variants] == [("load", str(path)), ("miss", None)]
    assert not (tmp_path / "cache").exists()


def test_mirrors_are_neither_asked_nor_shown_with_credentials(cli, wheels, mirror, monkeypatch):
    wheels.kernel()
    wheels.build()
    wheels.move_to_mirror(mirror)
    monkeypatch.setenv("CUBINET_MIRROR", mirror.url.replace("//", "//me:hunter2@") + "?hunter2")
    output = cli("doctor", wheels.package)[1] + cli("doctor", wheels.package, "--json")[1]
    assert "k: download" in output
    assert "hunter2" not in output
    assert not mirror.requests


def test_gpus_driver_and_toolkit(wheels, tmp_path):
    write(tmp_path / "bin/nvcc", b"#!/bin/sh\necho 'tools, release 12.8, V12.8.93'\n").chmod(0o755)
    write(tmp_path / "bin/nvcc.profile", b"")
    env = modules.driver(tmp_path, [80, 120], 12090)
    env |= {"CUBINET_DEVICE_ARCH": "", "CUDA_HOME": str(tmp_path), "CXX": str(modules.compiler())}
    command = [sys.executable, "-m", "cubinet", "doctor"]
    output = subprocess.check_output(command, env=os.environ | env, text=True)
    assert "A (8.0), B (12.0)" in output
    assert "supports CUDA 12.9" in output
    assert f"CUDA 12.8 ({tmp_path}/bin/nvcc)" in output
