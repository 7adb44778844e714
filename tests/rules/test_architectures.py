"""Sources, flags and gencodes that vary by architecture."""

import json
import re
import zipfile

import pytest

from sass import cuobjdump, plain_nvcc, sass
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


@pytest.mark.full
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


def doctor(site, **settings):
    code = "from cubinet.cli import main; main(['doctor', 'lib', '--json'])"
    report = json.loads(run_python(code, site, **settings))
    return report["libraries"][0]["kernels"][0]["variants"][0]


def ptx_targets(module):
    return re.findall(r"\.target (\w+)", cuobjdump("-ptx", module))


def test_a_module_without_a_source_for_the_gpu_does_not_shadow_the_jit(varied, tmp_path):
    varied.build("//varied:wheels", archs="8.0+PTX")
    site = varied.install("varied", tmp_path / "site")
    hopper = jit_settings(tmp_path, "9.0")
    assert run_python(ANSWER, site, **hopper, CUBINET_DISABLE_JIT="1") == "0"
    variant = doctor(site, **hopper, CUBINET_DISABLE_JIT="1")
    assert variant["outcome"] == "load"
    assert variant["cannot_run"] == ["varied/hopper.cu on 9.0: it is left out"]
    assert doctor(site, **hopper)["outcome"] == "compile"
    assert run_python(ANSWER, site, **hopper) == "90"


def test_a_source_with_ptx_serves_later_gpus(workspace, package, tmp_path):
    files = {
        "BUILD.bazel": """
            cuda_module(name = "k", srcs = ["main.cpp"], arch_srcs = {"k.cu": "8.0+PTX"},
                        arch_defines = {"HAS_K": "8.0+PTX"}, binding = "c")
            cuda_module(name = "both", srcs = ["new.cpp"], archs = "8.0+PTX; 9.0a",
                        arch_srcs = {"k.cu": "8.0"}, binding = "c")
            cuda_cubins(name = "bare", src = "k.cu", archs = "8.0+PTX")
            kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])
            kernel_wheels(name = "sass", package = "lib", version = "1", kernels = [":k"], ptx = False)
        """,  # noqa: E501
        "main.cpp": 'int k(); extern "C" int answer() { return HAS_K * k(); }',
        "new.cpp": 'extern "C" int answer() { return 0; }',
        "k.cu": "__global__ void kernel(int* p) { *p = 1; } int k() { return 80; }",
    }
    workspace.write(files, package)
    workspace.build(f"//{package}:all", archs="8.0;9.0a")
    hopper = jit_settings(tmp_path, "9.0")
    for provider in ("jit_cache", "jit_cache_sm80", "jit_cache_sm90a"):
        site = workspace.install(package, tmp_path / "site", ["library", provider])
        assert [ptx_targets(module) for module in site.rglob("*.so")] == [["sm_80"]]
    variant = doctor(site, **hopper)
    assert (variant["outcome"], variant["cannot_run"]) == ("load", [])
    assert list((workspace.bin / package).glob("_cubinet/bare/**/compute_80.ptx"))
    assert ptx_targets(workspace.bin / package / "both/default.so") == ["sm_80"]

    site = workspace.install(package, tmp_path / "site", ["library"])
    with zipfile.ZipFile(workspace.wheels(package, "sass")["jit_cache"]) as wheel:
        wheel.extractall(site)
    assert [ptx_targets(module) for module in site.rglob("*.so")] == [[]]
    (passed_over,) = doctor(site, **hopper)["passed_over"]
    assert f"holds {package}/k.cu as sm_80, which 9.0 cannot run" in passed_over["reason"]
    assert run_python(ANSWER, site, **hopper) == "80"
    assert ptx_targets(doctor(site, **hopper)["path"]) == ["sm_80"]


def test_doctor_names_a_linked_source_that_the_gpu_cannot_run(varied, tmp_path):
    varied.build("//varied:wheels", archs="8.0;9.0a")
    variant = doctor(varied.install("varied", tmp_path), CUBINET_DEVICE_ARCH="8.0")
    assert variant["cannot_run"] == ["varied/hopper.cu on 8.0: it has only sm_90a"]


@pytest.mark.full
def test_narrowing_reaches_old_wheels_and_the_jit(workspace, package, tmp_path):
    def install(attributes, which):
        rules = f"""
            cuda_module(name = "k", srcs = ["k.cpp"], binding = "c", {attributes})
            kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])
        """
        source = 'extern "C" int answer() { return 1; }'
        workspace.write({"BUILD.bazel": rules, "k.cpp": source}, package)
        workspace.build(f"//{package}:wheels", archs="8.0;9.0a")
        return workspace.install(package, tmp_path / which, [which])

    def outcomes(*devices):
        sites = f"{library}:{provider}"
        return [doctor(sites, **jit_settings(tmp_path, device)) for device in devices]

    provider, library = install("", "jit_cache"), install("", "library")
    assert run_python(ANSWER, library, **jit_settings(tmp_path, "8.0")) == "1"
    for attributes in ('archs = ">=9.0"', 'gencodes = {"8.0": "", "10.3a": "10.0f"}'):
        library = install(attributes, "library")
        assert [each["outcome"] for each in outcomes("8.0", "9.0")] == ["miss", "load"]
    assert outcomes("10.3")[0]["reason"] == "for sm_100f with CUDA 13.0"


def test_a_source_has_exactly_its_own_gencodes(workspace, package, tmp_path):
    files = {
        "BUILD.bazel": """
            cuda_module(
                name = "k",
                srcs = ["main.cpp"],
                arch_srcs = {"old.cu": "Exactly 8.0+PTX", "new.cu": "exactly 9.0a, 10.0f"},
                arch_defines = {"HAS_NEW": "exactly 9.0a; 10.0f"},
                binding = "c",
            )
            kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])
        """,
        "main.cpp": 'int later(); extern "C" int answer() { return HAS_NEW * later(); }',
        "old.cu": "__global__ void old(int* p) { *p = 1; }",
        "new.cu": "__global__ void later(int* p) { *p = 2; } int later() { return 100; }",
    }
    workspace.write(files, package)
    assert workspace.build(f"//{package}:wheels", archs="8.6;9.0;10.0;10.3a").counts["CudaPtx"] == 3
    module = workspace.bin / package / "k/default.so"
    plain = {}
    for source, archs in {"old": "8.0+PTX", "new": "9.0a;10.0f"}.items():
        made = plain_nvcc(workspace.root / package / f"{source}.cu", tmp_path / "a.o", archs, [])
        plain |= sass(made)
    assert sass(module) == plain and len(plain) == 3 and ptx_targets(module) == ["sm_80"]

    settings = jit_settings(tmp_path, "10.3")
    for wheels in (["library", "jit_cache_sm103a"], ["library"]):
        site = workspace.install(package, tmp_path / "site", wheels)
        assert run_python(ANSWER, site, **settings) == "100"
        variant = doctor(site, **settings)
        assert (variant["passed_over"], variant["cannot_run"]) == ([], [])
        assert list(sass(variant["path"])) == list(plain)[-1:]
