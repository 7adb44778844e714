"""Writes this folder's files with an old checkout's own code: `python make.py CHECKOUT`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
FILES = {
    "BUILD.bazel": """
        cuda_library(name = "ten", srcs = ["ten.cc"], hdrs = ["ten.h"], defines = ["TEN=10"])
        cuda_module(
            name = "value",
            srcs = ["value.cc"],
            binding = "c",
            copts = ["-O2"],
            host_copts = ["-Wall"],
            linkopts = ["-lm"],
            arch_defines = {"AMPERE=100": ">=8.0"},
            params = {"n": [1, 2, 3, 4]},
            exclude = [{"n": 4}],
            prebuild = {"n": [1]},
            deps = [":ten", "@vendor"],
        )
        cuda_cubins(
            name = "fill",
            src = "fill.cu",
            archs = ">=8.0",
            gencode_copts = {">=9.0": ["-DHOPPER"]},
            files = ["fill.h"],
        )
        kernel_wheels(
            name = "wheels",
            package = "oldlib",
            version = "1.0",
            kernels = [":value", ":fill"],
            mirrors = ["https://mirror.invalid/oldlib"],
        )
    """,
    "vendor/MODULE.bazel": 'module(name = "vendor")\nbazel_dep(name = "cubinet")',
    "vendor/BUILD.bazel": """
        package(default_visibility = ["//visibility:public"])
        cuda_library(name = "vendor", trees = ["include"], includes = ["include"])
    """,
    "vendor/include/thousand.h": "#define THOUSAND 1000\n",
    "ten.h": "int ten();\n",
    "ten.cc": '#include "ten.h"\nint ten() { return TEN; }\n',
    "value.cc": """
        #include <cubinet/params.h>
        #include <thousand.h>
        #include "ten.h"
        extern "C" int value() { return THOUSAND + AMPERE + ten() + cubinet::params::n; }
    """,
    "fill.h": "// What fill takes.\n",
    "fill.cu": """
        #ifdef HOPPER
        #define fill fill_hopper
        #endif
        extern "C" __global__ void fill(int* x) { *x = 1; }
    """,
}
USE = """
    import cubinet
    library = cubinet.Library("oldlib")
    library.load("value", n=1), library.load("value", n=2), library.cubin("fill")
    library.artifact("fill.h")
"""


def main(checkout: Path, scratch: Path) -> None:
    sys.path[:0] = [str(checkout / "python"), str(checkout / "tests")]
    os.environ["PYTHONPATH"] = sys.path[0]
    from workspace import Workspace, jit_settings, run_python

    def cubinet(*words: object) -> None:
        subprocess.run([sys.executable, "-m", "cubinet", *words], cwd=workspace.root, check=True)

    workspace = Workspace(scratch)
    try:
        workspace.write(FILES)
        with (workspace.root / "MODULE.bazel").open("a") as module:
            module.write('bazel_dep(name = "vendor")\n')
            module.write('local_path_override(module_name = "vendor", path = "vendor")\n')
        # Not `workspace.build`, whose own execution log would keep the build from being recorded.
        done = workspace.bazel("build", "--cuda_archs=8.0", "//:wheels")
        assert not done.returncode, done.stdout
        workspace.bin = workspace.root / "bazel-bin"
        for group in ("library", "jit_cache", "cubin"):
            wheel = workspace.wheels("")[group]
            shutil.copyfile(wheel, HERE / wheel.name)
        cubinet("report", "--output", scratch / "report.json")
        shutil.make_archive(HERE / "report", "zip", scratch, "report.json")
        cubinet("lock", "pypi", "pybind11==3.0.1")
        shutil.copyfile(workspace.root / "locks/pybind11.json", HERE / "lock.json")
        site = workspace.install("", scratch / "site", ["library"])
        mirror = str(workspace.bin / "wheels/mirror")
        run_python(USE, sys.path[0], site, CUBINET_MIRROR=mirror, **jit_settings(scratch, "8.0"))
        # The remembered digests are of paths and inodes, which mean nothing elsewhere.
        shutil.rmtree(scratch / "jit-cache/store-v1/entries/jit-digests-v1", ignore_errors=True)
        shutil.make_archive(HERE / "store", "zip", scratch / "jit-cache", "store-v1")
    finally:
        workspace.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]).resolve(), Path(folder))
