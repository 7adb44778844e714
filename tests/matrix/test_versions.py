"""One small kernel with each locked toolkit."""

import json
import subprocess
import sys

import pytest

from sass import cuobjdump, sass
from workspace import CHECKOUT, run_python

FILES = {
    "BUILD.bazel": """
        cuda_module(name = "k", srcs = ["k.cu"], binding = "c")
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])
    """,
    "k.cu": """
        __global__ void kernel(int* p) { *p = 1; }
        extern "C" int version() { return __CUDACC_VER_MAJOR__ * 10 + __CUDACC_VER_MINOR__; }
        extern "C" int runtime() { int v = 0; cudaRuntimeGetVersion(&v); return CUDART_VERSION; }
    """,
}
OLDEST, OLD = "sm_80 sm_89 compute_90 sm_90a", "sm_80 sm_89 sm_90a compute_120"
NEW = "sm_80 sm_89 sm_90a sm_100f compute_120 sm_120f"


@pytest.mark.parametrize(
    ("flag", "version", "gencodes"),
    [
        ("cu128", "12.8", OLD),
        ("13.0", "13.0", NEW),
        pytest.param("12.6.3", "12.6", OLDEST, marks=pytest.mark.full),
        pytest.param("13.3", "13.3", NEW, marks=pytest.mark.full),
    ],
    ids=["12.8", "13.0", "12.6", "13.3"],
)
def test_default_gencodes(workspace, package, tmp_path, flag, version, gencodes):
    workspace.write(FILES, package)
    workspace.build(f"//{package}:wheels", f"--cuda_version={flag}", archs=None)
    major, minor = version.split(".")
    wheel = workspace.wheels(package)["jit_cache"].name
    assert wheel == f"lib_jit_cache-1+cu{major}{minor}-py3-none-manylinux_2_28_x86_64.whl"
    site = workspace.install(package, tmp_path)
    record = json.loads((site / "lib_jit_cache/manifest.jsonl").read_text().splitlines()[1])
    assert (record["cuda"], record["gencodes"]) == (version, gencodes.split())
    module = site / "lib_jit_cache" / record["path"]
    assert len(sass(module)) == gencodes.count("sm_")
    assert (".ptx" in cuobjdump("--list-ptx", module)) == ("compute" in gencodes)
    code = "import cubinet; k = cubinet.Library('lib').load('k'); print(k.version(), k.runtime())"
    assert run_python(code, site) == f"{major}{minor} {major}0{minor}0"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--cuda_host_compiler=clang"], "there is no lock for 'clang'; use gcc-13"),
        (
            ["--cuda_version=12.6", "--platforms=@cubinet//cuda_rules:linux_aarch64"],
            "--cuda_version names no lock for aarch64; use 12.9, 13.0",
        ),
    ],
    ids=["compiler", "cpu"],
)
def test_a_cell_without_a_lock(workspace, package, flags, words):
    workspace.write(FILES, package)
    output = workspace.build(f"//{package}:k", *flags, fails=True).output
    assert words in output
    assert "cubinet lock" in output


@pytest.mark.full
def test_an_architecture_that_the_fixed_list_lacks(workspace, package):
    rules = """
        cuda_cubins(name = "wide", src = "k.cu")
        cuda_cubins(name = "narrow", src = "k.cu", archs = ">=7.0")
    """
    source = "#include <thrust/complex.h>\n__global__ void k(thrust::complex<float>) {}"
    workspace.write({"BUILD.bazel": rules, "k.cu": source}, package)
    for archs, namespace in [
        ("7.2;8.0", "_SM_720_800_NS"),
        ("8.0", "_SM_500_520_600_610_700_750_"),
    ]:
        workspace.build(f"//{package}:all", "--cuda_version=12.9", archs=archs)
        cubins = list((workspace.bin / package).rglob("sm_80.cubin"))
        assert len(cubins) == 2
        assert all(namespace.encode() in cubin.read_bytes() for cubin in cubins)


def test_the_matrix_command_builds_every_cell(tmp_path):
    (tmp_path / "bazel").write_text('#!/bin/sh\ncase "$*" in *=12.8*) exit 1;; esac')
    (tmp_path / "bazel").chmod(0o755)
    command = [sys.executable, CHECKOUT / "tools/matrix"]
    environment = {"BAZEL_REAL": str(tmp_path / "bazel"), "CUBINET_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    rows = [line.split()[:2] for line in done.stdout.splitlines() if line.endswith(" s")]
    assert done.returncode == 1
    assert [cell for cell, result in rows if result != "built"] == ["12.8"]
    assert {"12.6", "12.9", "13.0", "13.3", "aarch64-13.0"} <= dict(rows).keys()
    assert "--cuda_version=13.0 --platforms=//cuda_rules:linux_aarch64" in done.stdout
