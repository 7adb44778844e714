"""The JIT builds what Bazel builds, for every binding."""

import json
import sysconfig
from pathlib import Path

import pytest

from cubinet.core.manifest import Artifact
from cubinet.loader.catalog import Catalog
from cubinet.provision import parts
from jit.libraries import KERNEL
from sass import sass

PACKAGE = "jit_equals_bazel"
FILES = {
    "BUILD.bazel": f"""
        cuda_library(name = "shared", srcs = ["shared.cu"], hdrs = ["in/c.h"], includes = ["in"])
        cuda_module(
            name = "scale",
            srcs = ["scale.cu", "entry.cc"],
            arch_srcs = {{"hopper.cu": "9.0a", "ampere.cu": "8.0"}},
            arch_defines = {{"HOPPER": "9.0a", "AMPERE": "8.0"}},
            gencode_copts = {{"9.0a": ["-maxrregcount=24"]}},
            memory_mb = 1500,
            deps = [":shared"],
            binding = "c",
            copts = ["--use_fast_math"],
            params = {{"n": [3, 5]}},
            prebuild = {{"n": [3]}},
        )
        cuda_cubins(name = "bare", src = "shared.cu", hdrs = ["in/c.h"], includes = ["in"])
        kernel_wheels(
            name = "wheels", package = "{PACKAGE}", version = "1", kernels = [":scale", ":bare"]
        )
    """,
    "hopper.cu": "#if HOPPER && !AMPERE\n__global__ void hopper() {}\n#endif",
    "ampere.cu": "#error for another GPU",
    "in/c.h": "constexpr float c = 2.5f;",
    "shared.cu": "#include <c.h>\n__global__ void shift(float* x) { *x += c; }",
    "scale.cu": """
        #include <c.h>
        #include <cubinet/params.h>
        namespace {
        template <int n> __global__ void scale(float* x) { x[threadIdx.x] = sinf(*x) / n + c; }
        }
        int launch(float* x) {
          if (x) scale<cubinet::params::n><<<1, 1>>>(x);
          return cubinet::params::n;
        }
    """,
    "entry.cc": 'int launch(float*);\nextern "C" int value() { return launch(nullptr); }',
}

BINDINGS = {
    "torch": """
        #include <torch/csrc/stable/library.h>
        int64_t value() { return 1; }
        STABLE_TORCH_LIBRARY(k, m) { m.def("value() -> int"); }
        STABLE_TORCH_LIBRARY_IMPL(k, CompositeExplicitAutograd, m) {
          m.impl("value", TORCH_BOX(&value));
        }
    """,
    "pybind11": """
        #include <pybind11/pybind11.h>
        PYBIND11_MODULE(k, m) { m.def("value", [] { return 2; }); }
    """,
    "tvm_ffi": """
        #include <tvm/ffi/function.h>
        int value() { return 3; }
        TVM_FFI_DLL_EXPORT_TYPED_FUNC(value, value);
    """,
}


@pytest.fixture(scope="module")
def built(workspace):
    workspace.write(FILES, PACKAGE)
    workspace.build(f"//{PACKAGE}:wheels", archs="9.0a")
    return workspace


@pytest.mark.full
def test_the_key_and_the_machine_code_equal_bazels(built, wheels, python, results, monkeypatch):
    site = built.install(PACKAGE, wheels.root.with_name("bazel"))
    monkeypatch.syspath_prepend(site)
    by_bazel = {
        artifact.key: provider.path(artifact)
        for provider in Catalog(PACKAGE).providers
        for artifact in provider.listing.all(Artifact)
    }
    assert Catalog(PACKAGE).kernel("scale").memory_mb == 1500
    code = f"""
        library = cubinet.Library({PACKAGE!r})
        library.prebuild(n=3)
        print(library.load("scale", n=3).value())
    """
    alone = built.install(PACKAGE, wheels.root.with_name("alone"), ["library"])
    assert python(code, PYTHONPATH=str(alone), CUBINET_DEVICE_ARCH="9.0") == "3"
    by_jit = {
        json.loads(file.with_name("record.json").read_text())["artifact"]["key"]: file
        for file in results()
    }
    assert by_jit.keys() == by_bazel.keys()
    assert sorted(len(sass(file)["sm_90a"]) for file in by_jit.values()) == [1, 3]
    for key, file in by_jit.items():
        assert sass(file) == sass(by_bazel[key])
        assert file.read_bytes() == Path(by_bazel[key]).read_bytes()


@pytest.mark.parametrize("tools", [pytest.param("wheels", marks=pytest.mark.full), "installed"])
def test_every_binding(request, wheels, python, tools):
    request.getfixturevalue(tools)
    values = {name: n for n, name in enumerate(BINDINGS, 1)}
    for name in values:
        wheels.source(BINDINGS[name], name, name)
    code = f"library.prebuild(); print({{k: library.load(k).value() for k in {values}}})"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        # This Python came without its headers, so those of a lock stand in for the installed ones.
        include = parts.builtin(f"cpython-{sysconfig.get_python_version()}")[0] / "include"
        code = f"import sysconfig; sysconfig.get_path = lambda _: {str(include)!r}; {code}"
    assert python(code) == str(values)


def test_one_torch_file_covers_mixed_gpus(wheels, python, results):
    text = (
        KERNEL.replace("__CUDA_ARCH__", "1")
        + """
        extern "C" int aoti_torch_library_init_def(const char*, const char*, unsigned, void**);
        static void* library;
        static int status = aoti_torch_library_init_def("k", "", 0, &library);
    """
    )
    wheels.source(text, binding="torch", cuda=True)
    code = "print(len(library.prebuild().compiled))"
    assert python(code, CUBINET_DEVICE_ARCH="9.0,8.0") == "1"
    assert python(code, CUBINET_DEVICE_ARCH="8.0") == "0"
    assert sorted(sass(*results())) == ["sm_80", "sm_90a"]
