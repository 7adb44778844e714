"""Modules that keep the names of their sources, and that Python imports."""

import subprocess
import sys
import sysconfig
import textwrap
from importlib.util import find_spec
from pathlib import Path

import pytest

from loader import modules
from workspace import jit_settings, run_python

FILES = {
    "BUILD.bazel": """
        cuda_module(name = "ops", srcs = ["ops.cpp"], binding = "torch", import_name = "own._C")
        cuda_module(name = "bare", srcs = ["bare.cpp"], binding = "torch", import_name = "own._bare")
        cuda_module(name = "top", srcs = ["top.cpp"], binding = "pybind11", import_name = "own_cuda")
        cuda_module(name = "gpu", srcs = ["gpu.cu"], binding = "c", import_name = "own.gpu", archs = ">=8.0")
        kernel_wheels(name = "wheels", package = "own", version = "1", kernels = [":ops", ":bare", ":top", ":gpu"])
    """,  # noqa: E501
    "ops.cpp": """
        #include <Python.h>
        #include <torch/csrc/stable/library.h>
        #include <torch/csrc/stable/ops.h>
        using torch::stable::Tensor;
        Tensor copy(Tensor x) { return torch::stable::clone(x); }
        int64_t seven() { return 7; }
        STABLE_TORCH_LIBRARY(own, m) { m.def("copy(Tensor x) -> Tensor"); }
        STABLE_TORCH_LIBRARY_IMPL(own, CPU, m) { m.impl("copy", TORCH_BOX(&copy)); }
        STABLE_TORCH_LIBRARY_FRAGMENT(own_cache, m) { m.def("seven() -> int"); }
        STABLE_TORCH_LIBRARY_IMPL(own_cache, CompositeExplicitAutograd, m) {
          m.impl("seven", TORCH_BOX(&seven));
        }
        STABLE_TORCH_LIBRARY_IMPL(theirs, CPU, m) { m.impl("copy", TORCH_BOX(&copy)); }
        #define JOIN_(a, b) a##b
        #define JOIN(a, b) JOIN_(a, b)
        PyMODINIT_FUNC JOIN(PyInit_, TORCH_EXTENSION_NAME)() {
          static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", "Operators.", -1};
          PyObject* module = PyModule_Create(&definition);
          PyModule_AddIntConstant(module, "api", Py_LIMITED_API);
          return module;
        }
    """,
    "bare.cpp": """
        #include <torch/csrc/stable/library.h>
        STABLE_TORCH_LIBRARY(own_bare, m) { m.def("nothing() -> ()"); }
    """,
    "top.cpp": """
        #include <pybind11/pybind11.h>
        struct Box {};
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { pybind11::class_<Box>(m, "Box"); }
    """,
    "gpu.cu": """
        #include <Python.h>
        #include <cstdlib>
        __global__ void nothing() {}
        static PyObject* launch(PyObject*, PyObject*) { nothing<<<1, 1>>>(); Py_RETURN_NONE; }
        static PyMethodDef methods[] = {{"launch", launch, METH_NOARGS}, {}};
        static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "gpu", nullptr, 0, methods};
        PyMODINIT_FUNC PyInit_gpu() {
          if (std::getenv("REFUSE")) return PyErr_Format(PyExc_RuntimeError, "refused");
          return PyModuleDef_Init(&definition);
        }
    """,
}
DESCRIBE = """
    import torch
    torch.library.define("theirs::copy", "(Tensor x) -> Tensor")
    import own._C

    torch.library.register_fake("own::copy")(torch.empty_like)
    doubled = torch.compile(lambda x: 2 * torch.ops.own.copy(x), fullgraph=True, backend="eager")
    x = torch.ones(1)
    print(own._C.__name__, own._C.__doc__, hex(own._C.api), torch.ops.own.copy.default._schema)
    print(doubled(x).item(), torch.ops.own_cache.seven(), torch.ops.theirs.copy(x).item())
"""
ORIGIN = """
    import ctypes, own.gpu
    started = ctypes.c_int.in_dll(ctypes.CDLL("libcuda.so.1"), "initialized")
    print(own.gpu.__file__.split("/")[-4], started.value)
"""


@pytest.fixture(scope="module")
def install(workspace, tmp_path_factory):
    workspace.write(FILES, "own")
    python = "--pybind11_pythons={}.{}".format(*sys.version_info)
    workspace.build("//own:wheels", python, archs="8.0;9.0")
    return lambda *providers: workspace.install(
        "own", tmp_path_factory.mktemp("site"), ["library", *providers]
    )


def test_operators_keep_the_names_that_a_plain_build_gives_them(install, tmp_path):
    torch = Path(find_spec("torch").origin).parent
    (tmp_path / "own").mkdir()
    (tmp_path / "ops.cpp").write_text(textwrap.dedent(FILES["ops.cpp"]))
    command = [modules.compiler(), "-shared", "-fPIC", "ops.cpp", "-o", "own/_C.abi3.so"]
    command += [f"-I{torch}/include", f"-I{sysconfig.get_path('include')}"]
    command += ["-DTORCH_EXTENSION_NAME=_C", "-DPy_LIMITED_API=0x030A0000"]
    subprocess.run([*command, torch / "lib/libtorch_cpu.so"], cwd=tmp_path, check=True)
    expected = "own._C Operators. 0x30a0000 own::copy(Tensor x) -> Tensor\n2.0 7 1.0"
    assert run_python(DESCRIBE, install("jit_cache")) == run_python(DESCRIBE, tmp_path) == expected


def test_import_and_load_give_one_module(install):
    code = """
        import cubinet, pickle, torch
        library = cubinet.Library("own")
        loaded = [library.load(name) for name in ("ops", "bare")]
        import own._C, own._bare, own_cuda
        assert loaded == [own._C, own._bare] and library.load("top") is own_cuda
        assert pickle.loads(pickle.dumps(own_cuda.Box)) is own_cuda.Box
        print(own_cuda.Box, torch.ops.own_bare.nothing)
    """
    assert run_python(code, install("jit_cache")) == "<class 'own_cuda.Box'> own_bare.nothing"


@pytest.mark.parametrize(
    ("visible", "machine", "expected"),
    [
        ([90], [90], "own_jit_cache_sm90"),
        ([], [75, 80], "own_jit_cache_sm80"),
        ([90], [80, 90], "own_jit_cache"),
        ([90], [90, 100], "own_jit_cache_sm90"),
        ([75, 80], None, "own_jit_cache_sm80"),
    ],
)
def test_an_import_takes_the_right_wheel_and_does_not_start_cuda(
    install, tmp_path, visible, machine, expected
):
    site = install("jit_cache", "jit_cache_sm80", "jit_cache_sm90")
    if machine:
        modules.nvml(tmp_path, machine)
    assert run_python(ORIGIN, site, **modules.driver(tmp_path, visible)) == f"{expected} 0"


def test_a_damaged_file_is_refused_and_the_jit_takes_its_place(install, tmp_path):
    site = install("jit_cache")
    with next(site.glob("*/kernels/gpu/*.so")).open("ab") as file:
        file.write(b"\0")
    settings = jit_settings(tmp_path, "") | modules.driver(tmp_path, [80])
    refused = "import pytest; print(pytest.raises(ImportError, __import__, 'own.gpu').value)"
    assert "is damaged" in run_python(refused, site, **settings, CUBINET_DISABLE_JIT="1")
    assert run_python(ORIGIN, site, **settings) == "store-v1 0"
    (compiled,) = tmp_path.glob("jit-cache/store-v1/*/*/gpu.so")
    assert compiled.read_bytes() == next(install("jit_cache_sm80").glob("*/*/gpu/*")).read_bytes()


def test_the_error_of_a_module_reaches_its_importer(install):
    code = """
        import os, pytest
        print(pytest.raises(RuntimeError, __import__, "own.gpu").value)
        del os.environ["REFUSE"]
        from own.gpu import launch
    """
    assert run_python(code, install("jit_cache"), REFUSE="1") == "refused"


def test_a_name_is_not_loaded_twice_from_other_sources(install, workspace, package, tmp_path):
    rules = """
        cuda_module(name = "k", srcs = ["bare.cpp"], binding = "torch", import_name = "own._bare")
        kernel_wheels(name = "wheels", package = "other", version = "1", kernels = [":k"])
    """
    workspace.write({"BUILD.bazel": rules, "bare.cpp": FILES["bare.cpp"]}, package)
    site = install("jit_cache")
    workspace.build(f"//{package}:wheels")
    code = """
        import cubinet, own._bare, pytest
        print(pytest.raises(cubinet.NoArtifactError, cubinet.Library("other").load, "k").value)
    """
    said = run_python(code, site, workspace.install(package, tmp_path))
    assert "already has a module own._bare that was built from other sources" in said


def test_bad_names(workspace, package):
    module = "cuda_module(name = '{}', srcs = ['k.cpp'], binding = 'c', import_name = {})\n".format
    wheels = "kernel_wheels(name = 'w', package = 'a', version = '1', {})".format
    cases = {
        module("k", "'a/b'"): "must be a name that Python imports",
        module("k", "'a.b', params = {'n': [1, 2]}"): "`params` has several values of n",
        module("k", "'a.c'"): "function PyInit_c, and the sources have PyInit_b",
        module("k", "'a.b'") + wheels("kernels = ['k'], srcs = ['a/b.py']"): "a/b.py has that name",
        module("k", "'a.b'")
        + module("l", "'a.b'")
        + wheels("kernels = ['k', 'l']"): "k and l both",
    }
    files = {"k.cpp": 'extern "C" void PyInit_b() {}', "a/b.py": ""}
    workspace.refuses(package, ((files | {"BUILD.bazel": r}, words) for r, words in cases.items()))
