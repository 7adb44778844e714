import contextlib
import ctypes

import pytest
import torch

import cubinet
from worker import STOPPED

# What the CUDA runtime says, in words and by number, and what cuda-core says, without a GPU.
NO_GPU = (
    r"driver version is insufficient|no CUDA-capable device|stub library|CUDA error (34|35|100)$"
    r"|libcuda\.so|NVIDIA display driver|CUDA_ERROR_NO_DEVICE"
)


@pytest.fixture(autouse=True)
def only_tests_named_jit_compile(request, monkeypatch):
    """Otherwise the JIT, or what it has stored, could hide a wheel that the loader passed over."""
    if "jit" in request.node.name:
        monkeypatch.setenv("CUBINET_CACHE_DIR", str(request.getfixturevalue("tmp_path")))
    else:
        monkeypatch.setenv("CUBINET_DISABLE_JIT", "1")


@pytest.fixture
def device():
    torch.manual_seed(0)
    return "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture
def launching(device):
    """Surrounds a launch. Without a GPU, CUDA itself must refuse it, and the test ends there.

    A test names another `refusal` where the code turns a CPU tensor away before it calls CUDA.
    """

    @contextlib.contextmanager
    def block(refusal=NO_GPU):
        if device == "cuda":
            yield
            torch.cuda.synchronize()
        else:
            with pytest.raises(Exception, match=refusal):
                yield
            pytest.skip(STOPPED)

    return block


@pytest.fixture
def scaler(device):
    """Loads a probe, and gives it the form `scale(out, x)`, on torch's current stream."""

    def load(name, factor):
        library = "probes_slow" if name.startswith(("aten", "many")) else "probes_bindings"
        function = cubinet.Library(library).load(name, factor=factor).scale

        def by_address(out, x):
            stream = torch.cuda.current_stream().cuda_stream if device == "cuda" else 0
            if error := function(out.data_ptr(), x.data_ptr(), x.numel(), stream):
                raise RuntimeError(error.decode())

        if name in ("c", "many"):
            function.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p]
            function.restype = ctypes.c_char_p
        return by_address if name in ("c", "many", "pybind11") else function

    return load
