"""Sources, flags and gencodes that vary by architecture."""

import json
import zipfile

import pytest

from sass import cuobjdump, sass
from workspace import jit_settings, run_python

KERNEL = """
    __global__ void NAME(int* p) { for (int i = 0; i < p[1]; ++i) p[i] = p[i + 2] * FACTOR; }
"""
FILES = {
    "BUILD.bazel": """
        cuda_module(
            name = "target",
            installed_name = "k",
            srcs = ["main.cu", "kernel.inc", "hopper.h"],
            arch_srcs = {"hopper.cu": "9.0a"},
            arch_defines = {"HAS_HOPPER": "9.0a"},
            gencode_copts = {">=9.0": ["-DNEW", "-include %s/hopper.h" % package_name()]},
            source_copts = {"hopper.cu": "-DANSWER=90 -DFACTOR=3"},
            gencodes = {"10.0a": "10.0f", "10.3a": "10.0f"},
            binding = "c",
        )
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":target"])
        kernel_wheels(name = "sass", package = "lib", version = "1", kernels = [":target"], ptx = False)
    """,  # noqa: E501
    "kernel.inc": KERNEL,
    "hopper.h": "#define FROM_HEADER 1\n",
    "main.cu": """
        #if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ >= 900) != (NEW + FROM_HEADER == 2)
        #error the flags of another gencode
        #endif
        #define NAME everywhere
        #define FACTOR 2
        #include "kernel.inc"
        int hopper();
        extern "C" int answer() {
        #ifdef HAS_HOPPER
          return hopper();
        #else
          return 0;
        #endif
        }
    """,
    "hopper.cu": """
        #define NAME on_hopper
        #include "kernel.inc"
        int hopper() { return ANSWER; }
    """,
}
ANSWER = "import cubinet; print(cubinet.Library('lib').load('k').answer())"


@pytest.fixture(scope="module")
def varied(workspace):
    workspace.write(FILES, "varied")
    return workspace


def gencodes(wheels):
    listed = {}
    for name, path in wheels.items():
        with zipfile.ZipFile(path) as wheel:
            for member in wheel.namelist():
                if member.endswith("manifest.jsonl"):
                    listed[name] = json.loads(wheel.read(member).splitlines()[1])["gencodes"]
    return listed


def test_sources_and_defines_follow_the_gencodes(varied, tmp_path):
    build = varied.build("//varied:wheels", archs="8.0")
    assert not any("hopper.cu" in spawn.outputs for spawn in build.compiles)
    library = varied.wheels("varied")["library"].read_bytes()
    assert run_python(ANSWER, varied.install("varied", tmp_path)) == "0"

    varied.build("//varied:wheels", archs="8.0;9.0a")
    assert varied.wheels("varied")["library"].read_bytes() == library
    for provider in ("jit_cache", "jit_cache_sm80"):
        assert run_python(ANSWER, varied.install("varied", tmp_path, ["library", provider])) == "90"
    images = sass(varied.bin / "varied/target/default.so")
    assert {gencode: len(kernels) for gencode, kernels in images.items()} == {
        "sm_80": 1,
        "sm_90a": 2,
    }


def test_the_jit_makes_the_same_choices(varied, tmp_path):
    varied.build("//varied:wheels", archs="8.0")
    site = varied.install("varied", tmp_path / "site", ["library"])
    for device, answer in [("8.0", "0"), ("9.0", "90")]:
        assert run_python(ANSWER, site, **jit_settings(tmp_path, device)) == answer


def test_one_gencode_serves_two_architectures(varied):
    build = varied.build("//varied:wheels", "//varied:sass", archs="8.0+PTX;10.0a;10.3a")
    assert not any("100a" in spawn.outputs or "103a" in spawn.outputs for spawn in build.compiles)
    wheels = gencodes(varied.wheels("varied"))
    assert wheels["jit_cache"] == ["sm_80", "compute_80", "sm_100f"]
    assert wheels["jit_cache_sm100a"] == wheels["jit_cache_sm103a"] == ["sm_100f"]
    assert gencodes(varied.wheels("varied", "sass")) == {
        "jit_cache": ["sm_80", "sm_100f"],
        "jit_cache_sm80": ["sm_80"],
        "jit_cache_sm100a": ["sm_100f"],
        "jit_cache_sm103a": ["sm_100f"],
    }
    assert ".ptx" in cuobjdump("-lptx", varied.bin / "varied/target/default.so")
    assert ".ptx" not in cuobjdump("-lptx", varied.bin / "varied/target/default.sass.so")


def test_a_library_must_have_the_modules_gencodes(workspace, package):
    rules = """
        cuda_library(name = "shared", srcs = ["k.cu"])
        cuda_module(name = "k", deps = [":shared"], gencodes = {"10.0a": "10.0f"}, binding = "c")
    """
    workspace.write({"BUILD.bazel": rules, "k.cu": ""}, package)
    output = workspace.build(f"//{package}:k", archs="10.0a", fails=True).output
    assert "k.cu is not compiled for sm_100f" in output


def test_a_kernel_that_the_toolkit_cannot_compile_is_left_out(workspace, package):
    rules = """
        cuda_cubins(name = "k", src = "k.cu", archs = "7.0")
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])
    """
    workspace.write({"BUILD.bazel": rules, "k.cu": ""}, package)
    assert not workspace.build(f"//{package}/...").compiles
    assert set(workspace.wheels(package)) == {"library", "cubin"}
