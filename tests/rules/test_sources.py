"""Parameters, generated sources, libraries, headers, and the host's environment."""

import os
import subprocess
import sys

import pytest

from sass import sass
from workspace import Workspace, jit_settings, run_python

WHEELS = 'kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])\n'


@pytest.fixture
def call(workspace, package, tmp_path):
    """Builds the package, and prints expressions of its `lib`."""

    def call(expressions, **options):
        workspace.build(f"//{package}:wheels", **options)
        code = f"import ctypes, cubinet; lib = cubinet.Library('lib'); print({expressions})"
        return run_python(code, workspace.install(package, tmp_path / "site"))

    return call


def test_parameters_are_types_and_constants(workspace, package, call):
    rules = r"""
cuda_module(
    name = "k",
    srcs = ["k.cpp"],
    binding = "c",
    params = {
        "dtype": ["f16", "pair"],
        "size": [64, 1 << 40],
        "causal": [True],
        "scale": [0.5],
        "note": ['a"b\\ */ é\n#error'],
    },
    prebuild = {"size": [1 << 40]},
    types = {"pair": "double2"},
    defines = ['TEXT="a, b $HOME"'],
    copts = ["-Xptxas -v", "--threads 8", "-DFLAG=2"],
    host_copts = ["-DLIST={1,2}"],
)
"""
    source = """
        #include <cstdio>
        #include <vector_types.h>
        #include <cubinet/params.h>
        using namespace cubinet::params;
        static_assert(CUBINET_PARAM_CAUSAL && size == 1L << 40 && scale == 0.5 && FLAG == 2);
        constexpr int list[] = LIST;
        static_assert(list[1] == 2 && std::string_view(TEXT) == "a, b $HOME");
        static_assert(note == "a\\"b\\\\ */ é\\n#error");
        extern "C" int width() { return sizeof(dtype); }
    """
    workspace.write({"BUILD.bazel": rules + WHEELS, "k.cpp": source}, package)
    fixed = r"""size=1 << 40, causal=True, scale=0.5, note='a"b\\ */ é\n#error'"""
    assert call(f"*[lib.load('k', dtype=d, {fixed}).width() for d in ('f16', 'pair')]") == "2 16"
    assert len(list((workspace.bin / package / "k").glob("*.so"))) == 2


def test_generated_library_and_same_named_sources(workspace, package, call):
    rules = """
load(":write.bzl", "write")
write(name = "generated.cu", text = '#include "number.h"\\n#include "kernel.inc"')
write(name = "number.h", text = "#define NUMBER 3\\n#define NAME generated")
cuda_library(name = "shared", srcs = ["b/k.cu", "kernel.inc"], archs = ">=8.6")
cuda_module(
    name = "k",
    srcs = ["a dir/k.cu", ":generated.cu", ":number.h", "kernel.inc"],
    deps = [":shared"],
    binding = "c",
)
"""
    files = {
        "BUILD.bazel": rules + WHEELS,
        "write.bzl": """
            def _impl(ctx):
                file = ctx.actions.declare_file(ctx.label.name)
                ctx.actions.write(file, ctx.attr.text)
                return DefaultInfo(files = depset([file]))
            write = rule(_impl, attrs = {"text": attr.string()})
        """,
        "kernel.inc": """
            namespace { __global__ void kernel(int* p) { *p = NUMBER; } }
            extern "C" int NAME(int* p) { if (p) kernel<<<1, 1>>>(p); return NUMBER; }
        """,
        "a dir/k.cu": '#define NUMBER 1\n#define NAME a\n#include "../kernel.inc"',
        "b/k.cu": f'#define NUMBER 2\n#define NAME b\n#include "{package}/kernel.inc"',
    }
    workspace.write(files, package)
    calls = "*[getattr(lib.load('k'), name)(None) for name in ('a', 'b', 'generated')]"
    assert call(calls, archs="8.0;8.9") == "1 2 3"
    images = sass(workspace.bin / package / "k/default.so")
    assert list(images) == ["sm_89"]
    assert [len(copies.split("\n\n")) for copies in images["sm_89"].values()] == [3]


def test_every_language(workspace, package, call, tmp_path):
    rules = """
cuda_module(name = "k", srcs = glob(["*.*"], exclude = ["BUILD.bazel"]), binding = "c",
            source_copts = {"kernel.cpp": "-x cu"}, defines = ["FOUR=4"])
"""
    function = ".text\n.globl {0}\n.type {0}, @function\n{0}: mov ${1}, %eax\nret\n"
    function += '.section .note.GNU-stack, ""\n'
    files = {
        "a.c": "int a(void) { int new = 1; return new; }",
        "b.C": "extern \"C\" int b() { return sizeof('b') + 1; }",
        "c.s": f'.include "{package}/three.inc"\n' + function.format("c", "three"),
        "three.inc": ".set three, 3\n",
        "d.S": function.format("d", "(FOUR)"),
        "kernel.cpp": '__global__ void k() {}\nextern "C" int e() { return __CUDACC__ * 5; }',
    }
    workspace.write({"BUILD.bazel": rules + WHEELS, **files}, package)
    calls = "*[getattr(lib.load('k'), name)() for name in 'abcde']"
    assert call(calls) == "1 2 3 4 5"
    assert list(sass(workspace.bin / package / "k/default.so")["sm_80"]) == ["_Z1kv"]
    assert by_the_jit(workspace, package, tmp_path, calls) == "1 2 3 4 5"


def by_the_jit(workspace, package, tmp_path, expressions):
    site = workspace.install(package, tmp_path / "site", ["library"])
    code = f"import cubinet; lib = cubinet.Library('lib'); print({expressions})"
    return run_python(code, site, **jit_settings(tmp_path, "8.0"))


def test_a_generated_folder_is_compiled(workspace, package, call, tmp_path):
    rules = """
load(":folder.bzl", "folder")
folder(name = "gen", srcs = glob(["in/*"]))
cuda_module(name = "k", srcs = ["k.cpp", ":gen"], binding = "c")
"""
    kernel = '#include "n.h"\n__global__ void {0}() {{}}\nextern "C" int {0}_n() {{ return N; }}'
    files = {
        "BUILD.bazel": rules + WHEELS,
        "folder.bzl": """
            def _impl(ctx):
                folder = ctx.actions.declare_directory(ctx.label.name)
                ctx.actions.run(executable = "/bin/cp", inputs = ctx.files.srcs, outputs = [folder],
                                arguments = [f.path for f in ctx.files.srcs] + [folder.path])
                return DefaultInfo(files = depset([folder]))
            folder = rule(_impl, attrs = {"srcs": attr.label_list(allow_files = True)})
        """,
        "in/a.cu": kernel.format("a"),
        "in/b.c": "int b_n(void) { return 2; }",
        "in/c.cu": kernel.format("c"),
        "in/n.h": "#define N 1",
        "k.cpp": '#include "gen/n.h"\nextern "C" int k_n() { return N + 2; }',
    }
    workspace.write(files, package)
    calls = "*[getattr(lib.load('k'), f'{name}_n')() for name in 'abck']"
    assert call(calls, archs="8.0;9.0") == "1 2 1 3"
    images = sass(workspace.bin / package / "k/default.so")
    assert [sorted(kernels) for kernels in images.values()] == [["_Z1av", "_Z1cv"]] * 2
    assert by_the_jit(workspace, package, tmp_path, calls) == "1 2 1 3"
    launcher = [sys.executable, "-m", "cubinet", "report"]
    report = subprocess.check_output(launcher, cwd=workspace.root, env=workspace.env, text=True)
    assert "CudaCubin" in report


def test_a_link_that_is_turned_elsewhere(workspace, package, call, tmp_path):
    """Bazel sees the same files before and after."""
    rules = 'cuda_module(name = "k", srcs = ["k.cpp"], hdrs = glob(["**/*.h"]), binding = "c")\n'
    source = '#include "link/../n.h"\nextern "C" int f() { return N; }'
    files = {"BUILD.bazel": rules + WHEELS, "k.cpp": source, "n.h": "#define N 0"}
    for n in "12":
        files |= {f"v{n}/sub/same.h": "", f"v{n}/n.h": f"#define N {n}"}
    workspace.write(files, package)
    link = workspace.root / package / "link"
    for n in "12":
        link.symlink_to(f"v{n}/sub")
        try:
            assert call("lib.load('k').f()") == n
        finally:
            link.unlink()
    assert by_the_jit(workspace, package, tmp_path, "lib.load('k').f()") == "2"


def test_a_header_that_shadows_the_toolchains(workspace, package, call):
    rules = """
cuda_module(name = "k", srcs = ["k.cpp"], hdrs = ["shadow/stdint.h"], includes = ["shadow"], binding = "c")
"""  # noqa: E501
    source = '#include <cstdint>\nextern "C" int mark() { return MARK; }'
    workspace.write({"BUILD.bazel": rules + WHEELS, "k.cpp": source}, package)
    for mark in "12":
        header = f"#include_next <stdint.h>\n#define MARK {mark}\n"
        workspace.write({"shadow/stdint.h": header}, package)
        assert call("lib.load('k').mark()") == mark


def test_a_header_that_only_the_host_compiler_reads(workspace, package, call):
    rules = f"""
cuda_module(name = "k", srcs = ["k.cu", "forced.h"], host_copts = ["-include{package}/forced.h"], binding = "c")
"""  # noqa: E501
    workspace.write({"BUILD.bazel": rules + WHEELS, "k.cu": "__global__ void k() {}"}, package)
    for mark in "12":
        header = f'#ifndef __CUDACC__\nextern "C" int mark() {{ return {mark}; }}\n#endif\n'
        workspace.write({"forced.h": header}, package)
        assert call("lib.load('k').mark()") == mark


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A module with a vendored repository, on a host whose own toolchain is broken."""
    scratch = tmp_path_factory.mktemp("hostile")
    workspace = Workspace(scratch)
    for tool in ("gcc", "g++", "cc", "as", "ld", "nm", "nvcc", "ptxas", "stdio.h", "cstdint"):
        (scratch / tool).write_text("#!/bin/sh\nexit 99\n")
        (scratch / tool).chmod(0o755)
    broken = ["CPATH", "CPLUS_INCLUDE_PATH", "CUDA_HOME", "LIBRARY_PATH", "GCC_EXEC_PREFIX"]
    workspace.env |= dict.fromkeys(broken, str(scratch))
    workspace.env |= {"PATH": f"{scratch}:{os.environ['PATH']}", "NVCC_APPEND_FLAGS": "--broken"}
    with (workspace.root / "MODULE.bazel").open("a") as module:
        module.write("bazel_dep(name='vendor')\n")
        module.write("local_path_override(module_name='vendor', path='vendor')\n")
    vendor = {
        "MODULE.bazel": "module(name = 'vendor')",
        "BUILD.bazel": """
            cuda_library(name = "vendor", trees = ["include"], includes = ["include"],
                         visibility = ["//visibility:public"])
        """,
        "include/vendor.h": "#include <config.h>\n#define VENDOR (CONFIG + 10)\n",
        "include/config.h": "#define CONFIG 0\n",
        "include/deep/round.h": '#include "../../include/config.h"\n',
        "include/escapes.h": '#include "../outside.h"\n',
        "outside.h": "",
    }
    vendor["MODULE.bazel"] += "\nbazel_dep(name = 'cubinet')"
    workspace.write(vendor, "vendor")
    yield workspace
    workspace.close()


@pytest.mark.full
def test_vendored_trees_on_a_broken_host(hostile, tmp_path):
    rules = """
cuda_module(name = "k", srcs = ["k.cu"], hdrs = ["own/config.h"], includes = ["own"], deps = ["@vendor"], binding = "c")
"""  # noqa: E501
    source = '#include <cstdint>\n#include <vendor.h>\nextern "C" int get() { return VENDOR; }'
    hostile.write({"BUILD.bazel": rules + WHEELS, "k.cu": source}, "p")
    code = "import cubinet; k = cubinet.Library('lib').load('k'); print(k.get(), k._name[-19:])"
    results = []
    for edit in [
        {"p/own/config.h": "#define CONFIG 1\n"},
        {"p/own/config.h": "#define CONFIG 2\n"},
        {"vendor/include/vendor.h": "#include <config.h>\n#define VENDOR (CONFIG + 20)\n"},
    ]:
        hostile.write(edit)
        hostile.build("//p:wheels")
        results.append(run_python(code, hostile.install("p", tmp_path)).split())
    assert [value for value, _ in results] == ["11", "12", "22"]
    assert len({key for _, key in results}) == 3


def test_a_tree_that_includes_itself_by_its_name(hostile, tmp_path):
    rules = 'cuda_module(name = "k", srcs = ["k.cpp"], deps = ["@vendor"], binding = "c")\n'
    source = '#include <deep/round.h>\nextern "C" int get() { return CONFIG + 5; }'
    hostile.write({"BUILD.bazel": rules + WHEELS, "k.cpp": source}, "r")
    hostile.build("//r:wheels")
    assert by_the_jit(hostile, "r", tmp_path, "lib.load('k').get()") == "5"


def test_undeclared_files_are_refused(hostile):
    outside = hostile.root / "vendor/outside.h"
    rules = """
        [cuda_cubins(name = n, src = n + ".cu", deps = ["@vendor"]) for n in ["up", "absolute"]]
    """
    sources = {"up.cu": "#include <escapes.h>", "absolute.cu": f'#include "{outside}"'}
    hostile.write({"BUILD.bazel": rules, **sources}, "q")
    output = hostile.build("//q:all", "--keep_going", fails=True).output
    assert "../outside.h, which no target declares" in output
    assert f"reads {outside}, which no target declares" in output
