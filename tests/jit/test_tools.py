"""Finding the toolchain. Nothing here runs, so empty files will do."""

import os

import pytest

from cubinet import InputError, NoCompilerError, bindings
from cubinet.jit import headers
from cubinet.jit.tools import Tools
from cubinet.loader.host import Host
from loader.wheels import write


def program(path):
    write(path, b"").chmod(0o755)
    return path


def toolkit(root):
    write(root / "bin/nvcc.profile", b"")
    return program(root / "bin/nvcc").parents[1]


@pytest.fixture
def find(wheels, monkeypatch, tmp_path):
    program(tmp_path / "usr/bin/g++")
    monkeypatch.setenv("PATH", f"{tmp_path}/first:{tmp_path}/usr/bin")
    monkeypatch.delenv("CUBINET_JIT_TOOLKIT")

    def tools(binding="c", driver=None, **environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, str(value))
        own = bindings.get(binding) if binding else None
        return Tools.find(own, Host.detect()._replace(driver=driver))

    return tools


def test_the_order_of_toolkits(find, tmp_path):
    program(tmp_path / "first/nvcc")  # A wrapper, with no toolkit around it.
    (tmp_path / "usr/bin/nvcc").symlink_to(toolkit(tmp_path / "linked") / "bin/nvcc")
    assert find().toolkit.root == f"{tmp_path}/linked"
    assert find(CUDA_PATH=toolkit(tmp_path / "path")).toolkit.root == f"{tmp_path}/path"
    assert find(CUDA_HOME=f" {toolkit(tmp_path / 'home')}/ ").toolkit.root == f"{tmp_path}/home"


def test_the_order_of_host_compilers(find, tmp_path):
    cuda = toolkit(tmp_path / "cuda")
    ccache = program(tmp_path / "first/ccache")
    (tmp_path / "first/g++").symlink_to(ccache)
    assert find(CUDA_HOME=cuda).cxx == f"{tmp_path}/usr/bin/g++"
    conda = program(cuda / f"bin/{os.uname().machine}-conda-linux-gnu-g++")
    assert find().cxx == str(conda)
    assert find(CXX="ccache g++ -pipe").cxx == f"{tmp_path}/usr/bin/g++"
    assert find(CUDAHOSTCXX=program(tmp_path / "a b/g++")).cxx == f"{tmp_path}/a b/g++"
    with pytest.raises(NoCompilerError, match="'absent', which is no program"):
        find(CUDAHOSTCXX="absent")


def test_the_locked_toolkit_suits_the_driver(find):
    assert find(CUBINET_JIT_TOOLKIT="locked").toolkit.facts["version"] == "13.0"
    assert find(driver=(12, 4)).toolkit.facts["version"] == "12.8"
    with pytest.raises(NoCompilerError, match=r"no lock cuda-11\.8, only cuda-12\.6"):
        find(CUBINET_JIT_TOOLKIT="11.8")


@pytest.mark.parametrize("text", ["12.8", " cu128 ", "CUDA-12.8", "'12.8.1'"])
def test_spellings_of_a_version(find, text):
    assert find(CUBINET_JIT_TOOLKIT=text).toolkit.facts["version"] == "12.8"
    with pytest.raises(InputError, match="installed, locked, or a version"):
        find(CUBINET_JIT_TOOLKIT=f"{text}x")


@pytest.mark.parametrize(
    ("binding", "remedy"),
    [("torch", "torch>=2.10"), ("tvm_ffi", "apache-tvm-ffi"), ("pybind11", "pybind11")],
)
def test_absent_headers_name_their_package(find, monkeypatch, tmp_path, binding, remedy):
    monkeypatch.setattr(headers, "find_spec", lambda name: None)
    with pytest.raises(NoCompilerError, match=f"pip install '{remedy}'"):
        find(binding, CUDA_HOME=toolkit(tmp_path / "cuda"))
