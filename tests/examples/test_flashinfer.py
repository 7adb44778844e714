"""examples/flashinfer: real sources, against plain nvcc."""

import re
import runpy

import pytest

from cubinet.provision import parts
from sass import plain_nvcc, sass
from workspace import CHECKOUT, Workspace, run_python

EXAMPLE = CHECKOUT / "examples/flashinfer"
CORPUS = runpy.run_path(EXAMPLE / "corpus.bzl")
SEVEN = "7.5;8.0;8.9;9.0a;10.0a;10.3a;12.0f"
INCLUDES = [f"-Icccl/{folder}" for folder in ("cub", "libcudacxx/include", "thrust")]
SYSTEM = ["include", "csrc", "cutlass/include", "cutlass/tools/util/include", "spdlog/include"]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("flashinfer"), root=EXAMPLE)
    yield workspace
    workspace.close()


def reference(sources, archs, scratch):
    """The SASS and the exported functions of a module, by plain nvcc and by its text."""
    data = parts.install(EXAMPLE / "flashinfer.json") / "flashinfer/data"
    system = [*SYSTEM, parts.builtin("tvm_ffi")[0] / "include"]
    flags = [*CORPUS["COPTS"], *INCLUDES, *(f"-isystem={folder}" for folder in system)]
    images, functions = {}, []
    for source in sources:
        text = (data / "csrc" / source).read_text()
        functions += re.findall(r"TVM_FFI_DLL_EXPORT_TYPED_FUNC\(\s*(\w+)", text)
        plain = plain_nvcc(f"csrc/{source}", scratch / "plain.o", archs, flags, cwd=data)
        for gencode, code in sass(plain).items():
            images.setdefault(gencode, {}).update(code)
    assert len(images) == len(archs.split(";"))
    assert functions
    return images, functions


@pytest.mark.full
def test_one_module(example, tmp_path):
    example.build("//:cascade", archs="9.0a")
    images, functions = reference(CORPUS["MODULES"]["cascade"], "9.0a", tmp_path)
    path = example.bin / "cascade/default.so"
    assert sass(path) == images
    code = f"import tvm_ffi; m = tvm_ffi.load_module('{path}')"
    assert run_python(f"{code}; print(all(map(m.implements_function, {functions})))") == "True"


@pytest.mark.full
def test_the_corpus(example, tmp_path):
    example.build("//:wheels", archs=None)
    assert len(example.wheels("")) == 2 + 7
    site = example.install("", tmp_path / "site")
    for name, sources in CORPUS["MODULES"].items():
        images, functions = reference(sources, SEVEN, tmp_path)
        (path,) = site.glob(f"*_jit_cache/kernels/{name}/*.so")
        assert sass(path) == images, name
        code = f"import cubinet; m = cubinet.Library('flashinfer_corpus').load('{name}')"
        assert run_python(f"{code}; print(all(map(m.implements_function, {functions})))", site) == (
            "True"
        )
