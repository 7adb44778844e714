"""These tests need only the installed wheels, torch and pytest."""

import importlib
import importlib.util
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture(scope="session")
def has_gpu():
    return pytest.importorskip("torch").cuda.is_available()


@pytest.fixture(scope="session")
def ck(has_gpu):
    """The library. Where there is a GPU to test, its absence is a failure."""
    if not has_gpu and not importlib.util.find_spec("cubinet_kernels"):
        pytest.skip("cubinet_kernels is not installed")
    return importlib.import_module("cubinet_kernels")


@pytest.fixture
def gpu(has_gpu):
    if not has_gpu:
        pytest.skip("needs a GPU")
    import torch

    torch.manual_seed(0)


@pytest.fixture
def hopper(gpu):
    import torch

    if torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs compute capability 9.0")


@pytest.fixture
def large_gpu(gpu):
    """Room for tensors whose offsets pass 2**32 elements."""
    import torch

    if torch.cuda.mem_get_info()[0] < 36 * 2**30:
        pytest.skip("needs 36 GiB of free GPU memory")
    yield
    torch.cuda.empty_cache()


@pytest.fixture(params=["float16", "bfloat16", "float32"])
def dtype(request):
    return getattr(pytest.importorskip("torch"), request.param)


@pytest.fixture(params=["float16", "bfloat16"])
def half(request):
    return getattr(pytest.importorskip("torch"), request.param)


@pytest.fixture
def new_process(ck):
    """Runs a script where nothing is loaded yet, and returns what it prints."""

    def run(script):
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
