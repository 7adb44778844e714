"""Extensions on the full ATen API, against the headers of the torch that the tests run with."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from backend.user import write
from cubinet.provision import starlark
from workspace import CHECKOUT, Workspace, jit_settings, run_python

FILES = {
    "torch.json": (Path(__file__).parent / "torch_2_16_0.json").read_text(),
    "torch.BUILD": """
        load("@cubinet//cuda_rules:defs.bzl", "torch_headers")
        [
            torch_headers(name = v, root = "files", version = v, visibility = ["//visibility:public"])
            for v in ["2.16.0", "2.12.0"]
        ]
    """,  # noqa: E501
    "BUILD.bazel": """
        cuda_module(name = "ops", srcs = ["ops.cpp"], binding = "torch", aten = "@aten//:2.16.0",
                    params = {"n": [2, 3]}, prebuild = {"n": [2]})
        cuda_module(name = "ext", srcs = ["ext.cpp"], binding = "pybind11", aten = "@aten//:2.16.0")
        cuda_module(name = "stable", srcs = ["stable.cpp"], binding = "torch", aten = "@aten//:2.16.0")
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":ops", ":ext", ":stable"])
    """,  # noqa: E501
    "ops.cpp": """
        #include <ATen/ops/mul.h>
        #include <cubinet/params.h>
        #include <torch/library.h>
        #include <iostream>
        at::Tensor scale(const at::Tensor& x) {
          TORCH_CHECK(x.dim() == 1, "got sizes ", x.sizes(), " of ", x.options());
          return at::mul(x, cubinet::params::n);
        }
        TORCH_LIBRARY(same, m) { m.def("scale(Tensor x) -> Tensor"); }
        TORCH_LIBRARY_IMPL(same, CPU, m) { m.impl("scale", scale); }
    """,
    "stable.cpp": """
        #include <torch/csrc/stable/library.h>
        #include <torch/library.h>
        int64_t twice(int64_t n) { return 2 * n; }
        STABLE_TORCH_LIBRARY(same, m) { m.def("twice(int n) -> int"); }
        STABLE_TORCH_LIBRARY_IMPL(same, CompositeExplicitAutograd, m) {
          m.impl("twice", TORCH_BOX(&twice));
        }
        static auto other = MAKE_TORCH_LIBRARY(apart);
        static auto& defined = other.def("thrice", [](int64_t n) { return 3 * n; });
    """,
    "ext.cpp": """
        #include <torch/csrc/utils/pybind.h>
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
          m.def("negate", [](const at::Tensor& x) { return x.neg(); });
        }
    """,
}


def built(folder, files):
    workspace = Workspace(folder)
    workspace.write(files)
    with (workspace.root / "MODULE.bazel").open("a") as file:
        file.write('packages = use_extension("@cubinet//cuda_rules:extensions.bzl", "packages")\n')
        file.write('packages.locked(name="aten", lock=":torch.json", build_file=":torch.BUILD")\n')
        file.write('use_repo(packages, "aten")\n')
    workspace.build("//:wheels", "--pybind11_pythons={}.{}".format(*sys.version_info))
    yield workspace
    workspace.close()


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    yield from built(tmp_path_factory.mktemp("aten"), FILES)


@pytest.mark.full
def test_an_operator_on_the_whole_api_runs(tmp_path):
    """Its lock downloads torch's wheel. The quick tests build against the installed torch."""
    only_ops = FILES["BUILD.bazel"].replace(', ":ext", ":stable"]', "]")
    code = """
        import cubinet, torch
        print(cubinet.Library("lib").load("ops", n=2).scale(torch.ones(1)).item())
    """
    results = [
        run_python(code, workspace.install("", tmp_path / "site"), CUBINET_DISABLE_JIT="1")
        for workspace in built(tmp_path, FILES | {"BUILD.bazel": only_ops})
    ]
    assert results == ["2.0"]


@pytest.mark.full
def test_prebuilt_and_compiled_variants_share_a_process(module, tmp_path):
    code = """
        import cubinet, pytest, torch
        library, x = cubinet.Library("lib"), torch.ones(1)
        modules = [library.load("ops", n=n) for n in (2, 3)]
        with pytest.raises(RuntimeError, match=r"got sizes \\[2, 2\\] of TensorOptions"):
            modules[0].scale(torch.ones(2, 2))
        print(*(ops.scale(x).item() for ops in modules), library.load("ext").negate(x).item())
    """
    site = module.install("", tmp_path / "site")
    assert run_python(code, site, **jit_settings(tmp_path, "8.0")) == "2.0 3.0 -1.0"


@pytest.mark.full
def test_the_stable_macros_and_a_namespace_made_by_hand(module, tmp_path):
    code = """
        import cubinet, torch
        ops = cubinet.Library("lib").load("stable")
        print(ops.twice(2), torch.ops.apart.thrice(2), hasattr(ops, "thrice"))
    """
    assert run_python(code, module.install("", tmp_path)) == "4 6 False"


@pytest.mark.full
def test_another_torch_is_refused(module, tmp_path):
    site = module.install("", tmp_path)
    (site / "torch-2.16.1.dist-info").mkdir()
    with pytest.raises(AssertionError, match=r"needs exactly torch 2.16.0, and 2.16.1 is"):
        run_python(
            "import cubinet; cubinet.Library('lib').load('ext')", site, CUBINET_DISABLE_JIT="1"
        )
    output = module.build("@aten//:2.12.0", fails=True).output
    assert "its headers are those of 2.16.0" in output


@pytest.mark.full
def test_manylinux_apart_from_torch(module):
    command = [sys.executable, "-m", "auditwheel", "show", "--json", module.wheels("")["jit_cache"]]
    report = json.loads(subprocess.check_output(command))
    assert int(report["sym_tag"].split("_")[2]) <= 28, report
    assert set(report["external_libs"]) == {"libc10.so", "libtorch_cpu.so", "libtorch_python.so"}


@pytest.mark.full
def test_one_build_makes_wheels_for_two_releases(tmp_path):
    """The installed release loads, with the names of its sources."""
    workspace = Workspace(tmp_path)
    rules = """
        cuda_module(name = "ops", srcs = ["ops.cpp"], binding = "torch", params = {"n": [2]},
                    aten = ["@torch_2_11_0", "@torch_2_16_0"], import_name = "lib._C")
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":ops"], standalone = True)
    """  # noqa: E501
    older = (CHECKOUT / "examples/causal-conv1d/torch_2_11_0.json").read_text()
    locks = {"torch_2_11_0": older, "torch_2_16_0": FILES["torch.json"]}
    workspace.write({"BUILD.bazel": rules, "ops.cpp": FILES["ops.cpp"]})
    with (workspace.root / "MODULE.bazel").open("a") as file:
        print(starlark.use_extension("packages"), file=file)
        for name, text in locks.items():
            workspace.write({f"{name}.json": text})
            print(starlark.package_lines("", name), file=file)
    try:
        workspace.build("//:wheels")
        library, *providers = sorted(
            workspace.bin.glob("wheels/[jl]*[ey]/*.whl"), key=lambda p: p.name
        )
        names = [f"lib_jit_cache_cu13_{name.replace('_', '', 1)}" for name in locks]
        assert [path.name.partition("-")[0] for path in providers] == names
        for path in (library, *providers):
            zipfile.ZipFile(path).extractall(tmp_path / "site")
    finally:
        workspace.close()
    code = """
        import importlib.metadata, torch, lib._C
        print(torch.ops.same.scale(torch.ones(1)).item(), lib._C.__file__.split("/")[-4])
        print(*importlib.metadata.requires("lib")[-2:], sep="\\n")
        print(*importlib.metadata.requires("lib_jit_cache_cu13_torch2_11_0"))
    """
    assert run_python(code, tmp_path / "site").splitlines() == [
        f"2.0 {names[1]}",
        'lib-jit-cache-cu13-torch2-11-0==1; extra == "cu13-torch2-11-0"',
        'lib-jit-cache-cu13-torch2-16-0==1; extra == "cu13-torch2-16-0"',
        "torch==2.11.0",
    ]


def test_pip_builds_against_the_installed_torch(tmp_path):
    """This torch calls itself a build from sources, as NGC's does. No locked one is fetched."""
    (site := tmp_path / "site").mkdir()
    (site / "torch-2.16.0a0+git1f3.dist-info").mkdir()
    files = {
        "MODULE.bazel": 'bazel_dep(name = "cubinet")',
        "BUILD.bazel": """
            load("@cubinet//cuda_rules:defs.bzl", "cuda_module", "kernel_wheels")
            cuda_module(name = "ops", srcs = ["ops.cpp"], binding = "torch", aten = "//absent", import_name = "lib._C")
            kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":ops"], standalone = True, jit = False)
        """,  # noqa: E501
        "pyproject.toml": "[project]\nname = 'lib'\nversion = '1'",
        "lib/__init__.py": "",
        "ops.cpp": """
            #include <ATen/cuda/CUDAContextLight.h>
            #include <torch/library.h>
            TORCH_LIBRARY(own, m) { m.def("twice", [](int64_t n) { return 2 * n; }); }
        """,
    }
    write(tmp_path / "project", files)
    code = f"""
        import os, cubinet.backend
        os.chdir({str(tmp_path / "project")!r})
        # The headers of a torch for the CPU lack a file that this macro stands in for.
        flags = "--cuda_archs=8.0 --cuda_copt=-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE"
        cubinet.backend.build_wheel("dist", {{"bazel": flags}})
    """
    run_python(code, site, CUBINET_DISK_CACHE=str(tmp_path / "disk"))
    (wheel,) = tmp_path.glob("project/dist/*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "user")
    metadata = (tmp_path / "user/lib-1.dist-info/METADATA").read_text()
    assert "Requires-Dist: torch==2.16.0a0+git1f3\n" in metadata
    code = "import torch, lib._C; print(torch.ops.own.twice(2))"
    assert run_python(code, site, tmp_path / "user") == "4"
    with pytest.raises(AssertionError, match=r"needs exactly torch 2.16.0a0\+git1f3, and 2.16.0"):
        run_python(code, tmp_path / "user")


def test_the_installed_headers_are_in_the_key_and_their_place_is_not(tmp_path):
    """A torch that is built again from edited sources keeps its version."""
    site, workspace = tmp_path / "site", Workspace(tmp_path)
    torch = {
        "torch/__init__.py": "",
        "torch/include/ATen/ATen.h": "#define VALUE 1",
        "torch/include/torch/version.h": '#define TORCH_VERSION "9.1.0"',
        "torch-9.1.0.dist-info/METADATA": "",
    }
    write(site, torch)
    rule = (
        "cuda_module(name='k', srcs=['k.cpp'], binding='torch', aten='//absent', exports=['value'])"
    )
    source = '#include <ATen/ATen.h>\nextern "C" int value() { return VALUE; }'
    workspace.write({"BUILD.bazel": rule, "k.cpp": source})

    def compiles(folder):
        workspace.env["PYTHONPATH"] = str(folder)
        return workspace.build("//:k", "--torch_version=local").counts["CudaHost"]

    try:
        assert compiles(site) == 1
        write(site, {"torch/include/ATen/ATen.h": "#define VALUE 2"})
        assert compiles(site) == 1
        assert compiles(site.rename(tmp_path / "moved")) == 0
        said = workspace.build("//:k", "--torch_version=2.16", fails=True).output
        assert "neither `local` nor `locked`" in said
    finally:
        workspace.close()
