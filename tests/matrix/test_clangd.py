"""compile_commands.json, as a real clangd reads it."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from cubinet.provision import parts

FILES = {
    "BUILD.bazel": """
        load("@cubinet//cuda_rules:defs.bzl", "compile_commands")
        genrule(name = "sizes", outs = ["include/sizes.h"], cmd = "echo 'enum {WIDE = 7};' >$@")
        genrule(name = "made", outs = ["made.cpp"], cmd = "echo '#include \\"near.h\\"' >$@")
        cuda_library(
            name = "base",
            srcs = ["made.cpp", "near.h"],
            hdrs = ["include/tile.cuh", "include/sizes.h", "forced.h"],
            includes = ["include"],
            defines = ['NAME="a, b"'],
            deps = ["@vendor"],
        )
        cuda_module(
            name = "k",
            srcs = ["k.cu", "binding.cpp"],
            deps = [":base"],
            binding = "tvm_ffi",
            params = {"dtype": ["f16", "bf16"], "n": [4, 8]},
            prebuild = {"n": [8]},
            copts = ["-std=c++20", "--extended-lambda", "-include", package_name() + "/forced.h"],
        )
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])
        compile_commands(name = "commands", targets = [":wheels"])
    """,
    "near.h": "#include <vendored.h>\nstatic_assert(VENDORED == 3);",
    "forced.h": "#define FORCED 5",
    "include/tile.cuh": """
        #pragma once
        #include <cubinet/params.h>
        #include "sizes.h"
        __device__ inline int lane() { return threadIdx.x % WIDE + cubinet::params::n; }
    """,
    "k.cu": """
        #include <concepts>
        #include <cub/warp/warp_reduce.cuh>
        #include <tile.cuh>
        #include <vendored.h>
        using T = cubinet::params::dtype;
        static_assert(std::same_as<T, __half> && cubinet::params::n == 8);
        static_assert(sizeof(NAME) == 5 && FORCED == 5 && VENDORED == 3);
        __global__ void kernel(T* out) {
          __shared__ cub::WarpReduce<float>::TempStorage storage;
          *out = __float2half(cub::WarpReduce<float>(storage).Sum(rsqrtf(lane())));
          __syncthreads();
        }
        void launch(T* out) { kernel<<<1, 32>>>(out); }
    """,
    "binding.cpp": """
        #include <cuda_runtime.h>
        #include <tvm/ffi/function.h>
        TVM_FFI_DLL_EXPORT_TYPED_FUNC(count, [] { int n = 0; cudaGetDeviceCount(&n); return n; });
    """,
}
VENDOR = {
    "BUILD.bazel": """
        cuda_library(
            name = "vendor",
            trees = ["include"],
            system_includes = ["include"],
            visibility = ["//visibility:public"],
        )
    """,
    "REPO.bazel": "",
    "include/vendored.h": "#define VENDORED 3",
}


def errors(root, file):
    clangd = parts.install(Path(__file__).parent / "locks/clangd.json") / "bin/clangd"
    # --check-lines limits the trials of code actions, and not the diagnostics.
    command = [clangd, f"--check={file}", "--check-lines=1", f"--compile-commands-dir={root}"]
    done = subprocess.run(command, env={}, capture_output=True, text=True)
    assert "Compile command from CDB is" in done.stderr
    found = re.findall(r"^E\[.*", done.stderr, re.MULTILINE)
    assert bool(found) == bool(done.returncode), done.stderr
    return found


@pytest.mark.parametrize(
    "cuda", ["13.0", *(pytest.param(v, marks=pytest.mark.full) for v in ("12.8", "13.3"))]
)
def test_clangd_reads_every_kind_of_file(project, package, cuda):
    project.write(VENDOR, "../vendor")
    project.write(FILES, package)
    project.add_lines(
        'at = use_repo_rule("@bazel_tools//tools/build_defs/repo:local.bzl", "local_repository")',
        'at(name = "vendor", path = "../vendor")',
    )
    build = project.build(f"//{package}:commands", f"--cuda_version={cuda}", command="run")
    assert not build.compiles
    commands = json.loads((project.root / "compile_commands.json").read_text())
    files = {Path(command["file"]).name: command["file"] for command in commands}
    assert files["k.cu"] == str(project.root / package / "k.cu")
    for name in ("k.cu", "binding.cpp", "tile.cuh", "made.cpp"):
        assert errors(project.root, files[name]) == [], name
    Path(files["tile.cuh"]).write_text("__device__ int wrong() { return absent; }")
    assert "undeclared identifier 'absent'" in errors(project.root, files["tile.cuh"])[0]
