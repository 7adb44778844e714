"""The oldest and the newest Python that cubinet supports. The other tests use the checkout's."""

from pathlib import Path

import pytest

from backend.user import User, replace, write
from cubinet.provision import parts

MODULE = """
cuda_module(name = "ext", srcs = ["ext.cu"], binding = "pybind11", params = {"n": [1, 2]}, prebuild = {"n": [1]})
kernel_wheels("""  # noqa: E501
SOURCE = """
    #include <cubinet/params.h>
    #include <pybind11/pybind11.h>
    __global__ void nothing() {}
    PYBIND11_MODULE(ext, m) { m.attr("said") = pybind11::make_tuple(cubinet::params::n, PY_MINOR_VERSION); }
"""  # noqa: E501


@pytest.mark.parametrize("minor", [pytest.param(10, marks=pytest.mark.full), 15])
def test_a_library_builds_loads_and_compiles(minor, tmp_path, cache, cubinet_wheel):
    part = parts.install(Path(__file__).with_name("locks") / f"python-3.{minor}.json")
    user, project = User(tmp_path, cache), tmp_path / "lib"
    user.env |= {"TORCH_CUDA_ARCH_LIST": "8.0", "CUBINET_JIT_TOOLKIT": "locked"}
    user.run(f"""
        '{part}/bin/python3.{minor}' -m venv .venv
        .venv/bin/pip install --no-compile '{cubinet_wheel}[build]'
        cubinet init lib
    """)
    replace(project / "BUILD.bazel", "\nkernel_wheels(", MODULE)
    replace(project / "BUILD.bazel", '[":scale"]', '[":ext"]')
    write(project, {"ext.cu": SOURCE})
    user.run("pip install --no-build-isolation ./lib")

    def load(n, **environment):
        code = f"import lib; print(lib.kernels.load('ext', n={n}).said)"
        return user.run(f'python -Werror -c "{code}"', **environment).stdout

    assert load(1, CUBINET_DISABLE_JIT="1") == f"(1, {minor})\n"
    assert load(2, CUBINET_DEVICE_ARCH="8.0") == f"(2, {minor})\n"
    assert user.run("cubinet verify lib").stdout.endswith("ok\n")
