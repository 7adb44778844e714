"""Two libraries, with the same kernel names and two variants each, in one process."""

import subprocess
import sys

import pytest

from cubinet.provision import parts
from workspace import run_python

RULES = """
    cuda_library(name = "value", hdrs = ["value.h"], defines = ["BASE={base}"])
    [
        cuda_module(
            name = binding,
            srcs = [binding + ".cpp"],
            deps = [":value"],
            binding = binding,
            params = {{"n": {values}}},
            exports = ["extra_*"] if binding == "tvm_ffi" else [],
        )
        for binding in ["c", "pybind11", "torch", "tvm_ffi"]
    ]
    kernel_wheels(
        name = "wheels",
        package = "{name}",
        version = "1",
        kernels = [":c", ":pybind11", ":torch", ":tvm_ffi"],
    )
"""
SOURCES = {
    # With default visibility the dynamic loader would give all modules one copy of `stored`.
    "value.h": """
        #include <cubinet/params.h>
        template <class T> T value() { static T stored = 0; if (!stored) stored = BASE + cubinet::params::n; return stored; }
    """,  # noqa: E501
    "c.cpp": """
        #include "value.h"
        int mangled() { return value<int>(); }
        extern "C" __attribute__((visibility("hidden"))) int hidden() { return mangled(); }
        extern "C" int get() { return hidden(); }
    """,
    "pybind11.cpp": """
        #include <pybind11/pybind11.h>
        #include "value.h"
        struct Box { int get() { return value<int>(); } };
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
          pybind11::class_<Box>(m, "Box").def("get", &Box::get);
          m.def("get", value<int>);
          m.def("box", [] { return Box(); });
        }
    """,
    "torch.cpp": """
        #include <torch/csrc/stable/library.h>
        #include <torch/csrc/stable/ops.h>
        #include <torch/csrc/inductor/aoti_torch/c/shim.h>
        #include <exception>
        #include "value.h"
        using torch::stable::Tensor;
        int64_t get() { return value<int>() + 1000 * std::uncaught_exceptions(); }
        void stream() { void* s; TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(0, &s)); }
        void refuse() { throw std::runtime_error("refused"); }
        void fill(Tensor out) { *static_cast<float*>(out.data_ptr()) = get(); }
        STABLE_TORCH_LIBRARY(same, m) {
          m.def("get() -> int");
          m.def("stream() -> ()");
          m.def("refuse() -> ()");
          m.def("fill(Tensor(a!) out) -> ()");
        }
        STABLE_TORCH_LIBRARY_IMPL(same, CompositeExplicitAutograd, m) {
          m.impl("get", TORCH_BOX(&get));
          m.impl("stream", TORCH_BOX(&stream));
          m.impl("refuse", TORCH_BOX(&refuse));
        }
        STABLE_TORCH_LIBRARY_IMPL(same, CPU, m) { m.impl("fill", TORCH_BOX(&fill)); }
    """,  # noqa: E501
    "tvm_ffi.cpp": """
        #include <tvm/ffi/function.h>
        #include "value.h"
        extern "C" int extra_one() { return 1; }
        extern "C" int not_listed() { return 2; }
        TVM_FFI_DLL_EXPORT_TYPED_FUNC(get, value<int>);
    """,
}


@pytest.fixture(scope="module")
def sites(workspace, tmp_path_factory):
    for name, base, values in [("first", 10, [1, 2]), ("second", 20, [1])]:
        rules = RULES.format(name=name, base=base, values=values)
        workspace.write({"BUILD.bazel": rules, **SOURCES}, name)
    python = "--pybind11_pythons={}.{}".format(*sys.version_info)
    workspace.build("//first:all", "//second:all", python)
    return [workspace.install(name, tmp_path_factory.mktemp(name)) for name in ("first", "second")]


def test_each_variant_runs_its_own_code(sites):
    code = """
        from cubinet import Library
        for binding in ["c", "pybind11", "torch", "tvm_ffi"]:
            variants = [("first", 1), ("first", 2), ("second", 1)]
            modules = [Library(name).load(binding, n=n) for name, n in variants]
            print(binding, *(module.get() for module in modules))
            if binding == "pybind11":
                print("class", *(module.box().get() for module in modules))
    """
    assert run_python(code, *sites).splitlines() == [
        f"{name} 11 12 21" for name in ["c", "pybind11", "class", "torch", "tvm_ffi"]
    ]


def test_torch_operators_compile_and_raise(sites):
    code = """
        import cubinet, pytest, torch
        ops = cubinet.Library("first").load("torch", n=2)
        with pytest.raises(RuntimeError, match="refused"):
            ops.refuse()
        if not torch.version.cuda:
            with pytest.raises(RuntimeError, match="aoti_torch_get_current_cuda_stream"):
                ops.stream()

        @torch.compile(fullgraph=True, backend="aot_eager")
        def compiled(x):
            ops.fill(x)
            return x * 2

        print(ops.get(), compiled(torch.zeros(1)).item())
    """
    assert run_python(code, *sites) == "12 24.0"


@pytest.mark.parametrize(
    ("binding", "expected"),
    [
        ("c", ["get"]),
        ("torch", []),
        ("tvm_ffi", ["__tvm_ffi_get", "extra_one"]),
        ("pybind11", ["PyInit_cubinet_"]),
    ],
)
def test_only_entry_points_are_exported(sites, binding, expected):
    host, lock = parts.builtin("gcc-13")
    module = next(sites[0].glob(f"*/kernels/{binding}/*.so"))
    command = [host / lock.facts["nm"], "--dynamic", "--defined-only", "--just-symbols", module]
    names = subprocess.check_output(command, text=True).split()
    assert [name[:15] for name in names] == expected
