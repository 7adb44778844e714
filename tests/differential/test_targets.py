"""For targets drawn from the rules' attributes, Bazel and the JIT give one module for one key."""

import itertools
import json
import shutil
import sys

from differential.draws import sizes
from workspace import jit_settings, run_python

BINDINGS = {
    "c": 'extern "C" int entry() { return value(); }',
    "torch": """
        #include <torch/csrc/stable/library.h>
        int64_t entry() { return value(); }
        STABLE_TORCH_LIBRARY(lib, m) { m.def("entry() -> int"); }
        STABLE_TORCH_LIBRARY_IMPL(lib, CompositeExplicitAutograd, m) {
          m.impl("entry", TORCH_BOX(&entry));
        }
    """,
    "pybind11": """
        #include <Python.h>
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "k"};
        PyMODINIT_FUNC PyInit_k() { return value() ? PyModuleDef_Init(&definition) : nullptr; }
    """,
    "tvm_ffi": """
        #include <tvm/ffi/c_api.h>
        extern "C" TVM_FFI_DLL_EXPORT int __tvm_ffi_entry(void*, TVMFFIAny*, int, TVMFFIAny*) {
          return value();
        }
    """,
}
FILES = {
    "k.cu": """
        #include <cubinet/params.h>
        #include "sub/../text.h"
        namespace { __device__ int counter; }
        template <class T> __global__ void k(T* p) { *p = counter + sizeof(ALL) / *p; }
        const char* text = ALL;
        int value() { k<<<1, 1>>>((float*)text); return text[0]; }
    """,
    "text.h": """
        #if __has_include(<tune.h>)
        #include <tune.h>
        #endif
        #define TEXT_(...) #__VA_ARGS__
        #define TEXT(...) TEXT_(__VA_ARGS__)
        #define ALL TEXT(A_ B_ Z_ TUNE CUBINET_PARAM_N CUBINET_PARAM_KIND_PAIR __OPTIMIZE__)
    """,
    "sub/unreached.h": "",
    "one/tune.h": "#define TUNE 1",
    "two/tune.h": "#define TUNE 22",
    "extra.cu": '#include "text.h"\n__global__ void extra(char* p) { *p = ALL[*p]; }',
    "shared.cu": "__global__ void shared(float* p) { *p = sinf(*p); }",
    "plain.c": '#include "text.h"\nconst char* plain(void) { return ALL; }',
    "counts.cu": 'extern "C" int count(int* n) { return cudaGetDeviceCount(n); }',
    "first.bin": "first",
    "second.bin": "second",
}
CHOICES = {
    "archs": [">=8.0", "8.0; 9.0a"],
    "arch_defines": [{"Z_=1": ">=9.0", "B_=2": "8.0"}, {"Z_": ">=7.5", "A_=(1 - 2)": ">=8.0"}],
    "arch_srcs": [{"extra.cu": "9.0a"}, {"extra.cu": "8.0"}, {"extra.cu": "8.0+PTX"}],
    "copts": [["--use_fast_math"], ["-lineinfo", "-O1"], ["-Xfatbin -compress-all", "-UA_"]],
    "defines": [['TUNE_NOTE="a, b"'], ["UNUSED"]],
    "deps": [[":shared"], [":headers"], [":headers", ":shared"]],
    "embeds": [{"second.bin": "second", "first.bin": "first"}],
    "exports": [["text"], ["_Z5value*"]],
    "gencode_copts": [{">=9.0": ["-maxrregcount=32"], ">=8.0": ["-ftz=true"]}],
    "gencodes": [{"9.0a": "9.0"}],
    "host_copts": [["-O0"], ["-flto"], ["-g", "-ffp-contract=off"]],
    "includes": [["one", "two"], ["two"]],
    "installed_name": ["named"],
    "linkopts": [["-Wl,-z,now"], ["-lm"]],
    "params": [{"n": [3], "kind": ["pair"]}, {"n": [1, 2]}],
    "rdc": [True],
    "source_copts": [{"k.cu": "-fmad=false -DB_NOTE=(5 - 2)"}],
    "system_includes": [["one"]],
    "true_arch_list": [True],
    "types": [{"pair": "float2"}],
}
LIBRARIES = """
cuda_library(name = "headers", includes = ["two"], defines = ["FROM_LIBRARY"])
cuda_library(name = "shared", srcs = ["shared.cu"], gencodes = %r)
"""
PREBUILD = "import cubinet; print(len(cubinet.Library('lib').prebuild().compiled))"


def draw_package(random, binding):
    drawn = {name: random.choice(all) for name, all in CHOICES.items() if random.random() < 0.4}
    drawn["srcs"] = ["k.cu", "binding.cpp", *(["plain.c"] if random.random() < 0.4 else [])]
    drawn["hdrs"] = [name for name in FILES if name.endswith(".h")]
    if random.random() < 0.2:
        drawn |= {"srcs": [*drawn["srcs"], "counts.cu"], "host_only": ["counts.cu"]}
    if "gencodes" in drawn:
        drawn.pop("archs", None)
    attributes = "".join(f", {name} = {value!r}" for name, value in drawn.items())
    rules = LIBRARIES % drawn.get("gencodes", {})
    rules += f'cuda_module(name = "k", binding = "{binding}"{attributes})\n'
    rules += 'kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = [":k"])'
    return {"BUILD.bazel": rules, "binding.cpp": f"int value();\n{BINDINGS[binding]}", **FILES}


@sizes(quick=4, full=24)
def test_bazel_and_the_jit_agree(draws, workspace, tmp_path):
    python = "--pybind11_pythons={}.{}".format(*sys.version_info)
    for (number, random), binding in zip(draws, itertools.cycle(BINDINGS)):
        package, scratch = f"drawn_{draws.is_quick}_{number}".lower(), tmp_path / str(number)
        scratch.mkdir()
        files = draw_package(random, binding)
        workspace.write(files, package)
        archs = "8.0" if draws.is_quick else random.choice(["8.0", "9.0a"])
        workspace.build(f"//{package}:wheels", python, archs=archs)
        provider = workspace.install(package, scratch / "provider", ["jit_cache"])
        lines = (provider / "lib_jit_cache/manifest.jsonl").read_text().splitlines()[1:]
        site = workspace.install(package, scratch / "site", ["library"])
        compiled = run_python(PREBUILD, site, **jit_settings(scratch, archs.rstrip("a")))
        assert int(compiled) == len(lines) > 0
        records = scratch.glob("jit-cache/store-v1/entries/*/record.json")
        by_jit = [json.loads(record.read_text())["artifact"] for record in records]
        both = [{a["key"]: a["sha256"] for a in side} for side in (map(json.loads, lines), by_jit)]
        assert both[0] == both[1], f"{scratch} {archs}: {files['BUILD.bazel']}"
        shutil.rmtree(scratch)
        shutil.rmtree(workspace.root / package)
