"""`cubinet lock`, from the command to a build that uses what it wrote."""

import json
import subprocess
import sys
import zipfile

import pytest

from cubinet.provision import parts
from workspace import run_python

AARCH64 = "--platforms=@cubinet//cuda_rules:linux_aarch64"
CUFILE = """
    #include <cufile.h>
    extern "C" int version() { int v = 0; cuFileGetVersion(&v); return v; }
"""
LOAD = """
    import cubinet
    try:
        print(cubinet.Library("lib").load("k").version())
    except cubinet.CubinetError as error:
        print(error)
"""


def lock(project, *words):
    command = [sys.executable, "-m", "cubinet", "lock", *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    project.add_lines(done.stdout)
    written = [path.read_text() for path in (project.root / "locks").iterdir()]
    assert "://" not in "".join([done.stdout, done.stderr, *written])


def library(project, package, source, deps=(), name="k.cpp"):
    rules = f"""
        cuda_module(name = "k", srcs = ["{name}"], binding = "c", deps = {list(deps)})
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])
    """
    project.write({"BUILD.bazel": rules, name: source}, package)
    return f"//{package}:wheels"


def record(project, package):
    with zipfile.ZipFile(project.wheels(package)["jit_cache"]) as wheel:
        return json.loads(wheel.read("lib_jit_cache/manifest.jsonl").splitlines()[1])


def test_a_pypi_package_for_both_cpus(project, package, tmp_path):
    lock(project, "pypi", "NVIDIA_cufile == 1.15.1.6", "--name=cufile", "--aarch64")
    target = library(project, package, CUFILE, ["@cufile"])
    project.build(target)
    native = record(project, package)
    assert native["requires"] == {"nvidia-cufile": "1.15"}
    site = project.install(package, tmp_path / "site")

    metadata = site / "nvidia_cufile-1.14.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: nvidia-cufile\nVersion: 1.14.0\n")
    refusal = run_python(LOAD, site, CUBINET_DISABLE_JIT="1")
    assert "needs nvidia-cufile 1.15 or later, and 1.14.0 is installed" in refusal
    real = tmp_path / "real"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--target", real]
    subprocess.run([*pip, "nvidia-cufile==1.15.1.6"], check=True)
    assert run_python(LOAD, real, site, LD_LIBRARY_PATH=f"{real}/nvidia/cu13/lib") == "1150"

    project.build(target, AARCH64)
    cross = record(project, package)
    assert (cross["machine"], cross["key"]) == ("aarch64", native["key"])


@pytest.mark.full
def test_a_conda_package(project, package, tmp_path):
    lock(project, "conda", "zstd=1.5")
    source = """
        #include <zstd.h>
        extern "C" int version() { return ZSTD_versionNumber() - ZSTD_VERSION_NUMBER; }
    """
    project.build(library(project, package, source, ["@zstd"]))
    libraries = parts.install(project.root / "locks/zstd.json") / "lib"
    assert [file.name for file in libraries.iterdir()] == ["libzstd.so.1"]
    site = project.install(package, tmp_path)
    assert run_python(LOAD, site, LD_LIBRARY_PATH=str(libraries)) == "0"


@pytest.mark.full
def test_a_projects_own_toolkit_and_compiler(project, package, tmp_path):
    lock(project, "cuda", "13.1")
    lock(project, "gcc", "14")
    source = 'extern "C" int version() { return __CUDACC_VER_MINOR__ * 100 + __GNUC__; }'
    target = library(project, package, source, name="k.cu")
    project.build(target, "--cuda_version=13.1", "--cuda_host_compiler=gcc-14")
    assert record(project, package)["cuda"] == "13.1"
    assert run_python(LOAD, project.install(package, tmp_path)) == "114"
