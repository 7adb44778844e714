"""`cubinet wrap` around CMake and torch's extensions, through each Python front end."""

import shlex
import sys
import zipfile
from pathlib import Path

import pytest

from cubinet.bazel import home
from workspace import at_a_plain_path
from wrap.project import gcc, gxx, outline, toolkit

# torch pastes its own folder into commands unquoted.
PYTHON = shlex.quote(f"{home.alias(Path(sys.prefix))}/bin/python")
KERNEL = """
    #include "value.h"
    __global__ void fill(int* x) { *x = VALUE; }
    extern "C" int from_cuda() { return VALUE; }
"""
CMAKE = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.26)
        project(small LANGUAGES CXX CUDA)
        add_custom_command(
          OUTPUT value.h
          COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/value.in value.h
          DEPENDS value.in)
        add_library(small SHARED src/k.cu src/hopper.cu src/host.cpp value.h)
        set_target_properties(small PROPERTIES CUDA_ARCHITECTURES 80-real)
        set_source_files_properties(src/hopper.cu PROPERTIES
          COMPILE_OPTIONS "-gencode=arch=compute_90a,code=sm_90a")
        target_include_directories(small PRIVATE ${CMAKE_BINARY_DIR})
        install(TARGETS small DESTINATION .)
    """,
    "pyproject.toml": """
        [build-system]
        requires = ["scikit-build-core==1.2.1", "ninja"]
        build-backend = "scikit_build_core.build"
        [project]
        name = "small"
        version = "1"
    """,
    "value.in": "#define VALUE 3\n",
    "src/k.cu": KERNEL,
    "src/hopper.cu": "__global__ void hopper(int* x) { *x = 9; }\n",
    "src/host.cpp": '#include "value.h"\nextern "C" int from_host() { return VALUE + 1; }\n',
}
# These lines make any build of torch, even one for the CPU, take the tests' toolkit.
TORCH = """
import os, torch
from torch.utils import cpp_extension
cpp_extension.CUDA_HOME, torch.version.cuda = os.environ["CUDA_HOME"], "13.0"
"""
EXTENSION = {
    "setup.py": f"""{TORCH}
import setuptools
from pathlib import Path
setuptools.setup(
    name="small",
    version="1",
    ext_modules=[setuptools.Extension(
        "small", ["csrc/k.cu", "csrc/host.cpp"], language="c++",
        include_dirs=[str(Path("include").resolve()), *cpp_extension.include_paths()],
        library_dirs=[os.environ["CUDA_HOME"] + "/targets/x86_64-linux/lib"],
        libraries=["cudart_static", "dl", "rt", "pthread"],
    )],
    cmdclass={{"build_ext": cpp_extension.BuildExtension}},
)
""",
    "include/value.h": "#define VALUE 3\n",
    "csrc/k.cu": KERNEL,
    "csrc/host.cpp": """
        #include <torch/version.h>
        extern "C" int from_host() { return TORCH_VERSION_MAJOR; }
    """,
}


@pytest.fixture(scope="module")
def compilers(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("compilers")
    cuda, host = (at_a_plain_path(part, scratch) for part in (toolkit(), gxx().parents[1]))
    return {
        "CC": f"{host}/bin/{gcc().name}",
        "CUDACXX": f"{cuda}/bin/nvcc",
        "CUDAHOSTCXX": f"{host}/bin/{gxx().name}",
        "CUDA_HOME": str(cuda),
        "PATH": f"{host}/bin:{cuda}/bin",
    }


@pytest.fixture
def project(project, compilers):
    path = f"{compilers['PATH']}:{project.env['PATH']}"
    project.env |= compilers | {"PATH": path, "TORCH_CUDA_ARCH_LIST": "8.0"}
    return project


def unpacked(project):
    """The wheel's list of files, and its library."""
    (wheel,) = project.root.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(project.root / "site")
        (library,) = project.root.glob("site/*.so")
        return archive.namelist(), library.relative_to(project.root)


def test_cmake_in_a_folder_that_was_configured_without_it(project):
    project.write(CMAKE).run("cmake -B build -G Ninja")
    project.run("cmake --build build")
    expected = outline(project.root / "build/libsmall.so"), project.files()
    project.wrap("cmake --build build --clean-first", taken=3)
    assert (outline(project.root / "build/libsmall.so"), project.files()) == expected
    assert [len(functions) for functions in expected[0]["sass"].values()] == [2, 1]
    assert "no work to do" in project.run("cmake --build build")
    project.write({"value.in": "#define VALUE 5\n"})
    project.run("cmake --build build")
    assert project.call("build/libsmall.so", "from_host") == 6


@pytest.mark.parametrize(
    "line",
    [
        f"{PYTHON} -m pip wheel --no-build-isolation -w dist .",
        *(
            pytest.param(line, marks=pytest.mark.full)
            for line in [
                f"{PYTHON} -m pip wheel -w dist .",
                f"{PYTHON} -m build",
                "uv build --wheel",
            ]
        ),
    ],
    ids=["pip", "isolated-pip", "build", "uv"],
)
def test_scikit_build_core(project, tmp_path, request, line):
    """Its build folder, and with isolation its ninja, lie in a new temporary folder each time."""
    other = project.write(CMAKE).copy(tmp_path / "other")
    other.env = project.env
    project.wrap(line, taken=3, UV_NATIVE_TLS="1")
    assert project.call(unpacked(project)[1], "from_cuda") == 3
    other.wrap(line, taken=3, UV_NATIVE_TLS="1")
    assert not other.misses()


def test_build_extension_by_pip(project, tmp_path):
    plain, other = (project.write(EXTENSION).copy(tmp_path / name) for name in ("plain", "other"))
    plain.env = other.env = project.env
    line = f"{PYTHON} -m pip wheel --no-build-isolation -w dist ."
    plain.run(line)
    assert "building 2 compiles in Bazel" in project.wrap(line, taken=2)
    (names, library), (expected, _) = unpacked(project), unpacked(plain)
    assert names == expected
    assert outline(project.root / library) == outline(plain.root / library)
    assert project.call(library, "from_host") == 2
    other.wrap(line, taken=2)
    assert not other.misses()


def test_cpp_extension_load(project):
    code = """
        import ctypes
        from torch.utils import cpp_extension
        cpp_extension.load("small", ["host.cpp"], build_directory=".", is_python_module=False)
        print("major", ctypes.CDLL("./small.so").from_host())
    """
    project.write({"host.cpp": EXTENSION["csrc/host.cpp"], "load.py": code})
    assert "major 2" in project.wrap(f"{PYTHON} load.py", taken=1)
