"""GPUs as the driver reports them."""

import pytest

from cubinet import InputError, Library
from loader import modules

TRY = """
    try:
        print(library.load("k").value())
    except cubinet.NoArtifactError as error:
        print(error)
"""
SWITCH = """
    import ctypes
    set_device = ctypes.CDLL("libcuda.so.1").set_device
"""


@pytest.fixture
def driver(isolated, tmp_path, monkeypatch):
    monkeypatch.delenv("CUBINET_DEVICE_ARCH")
    return lambda *args: modules.driver(tmp_path, *args)


def test_without_a_gpu_a_module_imports_and_a_cubin_needs_an_arch(wheels, python, driver):
    wheels.kernel()
    wheels.build(4, "sm_90a")
    wheels.kernel("gemm", binding="")
    assert python(TRY, **driver([])) == "4"
    assert "set CUBINET_DEVICE_ARCH" in python(
        TRY.replace('load("k")', 'cubin("gemm")'), **driver([])
    )


def test_the_driver_starts_at_the_first_load(wheels, python, driver):
    wheels.kernel()
    wheels.build()
    code = """
        import ctypes
        started = ctypes.c_int.in_dll(ctypes.CDLL("libcuda.so.1"), "initialized")
        print(started.value, library.load("k").value(), started.value)
    """
    assert python(code, **driver([80])) == "0 1 1"


def test_each_kind_of_gpu_gets_its_own_file(wheels, python, driver):
    wheels.kernel()
    wheels.build(80, "sm_80")
    wheels.build(90, "sm_90a", wheel="jit_cache_sm90a")
    code = """
    for device in (-1, 1, 0, 1):
        set_device(device)
        print(library.load("k").value())
    """
    assert python(SWITCH + code, **driver([80, 90])).split() == ["80", "90", "80", "90"]


def test_a_named_module_needs_one_file_for_all_gpus(wheels, python, driver):
    wheels.kernel(binding="pybind11")
    wheels.build(80, "sm_80", wheel="jit_cache_sm80")
    wheels.build(90, "sm_90a", wheel="jit_cache_sm90a")
    code, env = TRY.replace("value()", "value"), driver([80, 90, 75])
    assert "no image for 9.0; one pybind11 file must serve all visible GPUs" in python(code, **env)
    wheels.build(1, "sm_80 sm_90")
    assert python(code, **env) == "1"


@pytest.mark.parametrize(
    ("gencodes", "cuda", "version", "expected"),
    [
        ("sm_90", "13.0", 12080, "CUDA 13.0 needs driver 580, and this driver stops at CUDA 12.8"),
        ("compute_80", "12.8", 12040, "only PTX for 9.0, which needs a driver for CUDA 12.8"),
        ("compute_80", "12.8", 12080, "777"),
        ("sm_90", "12.8", 12000, "777"),
    ],
)
def test_the_driver_must_be_new_enough(wheels, python, driver, gencodes, cuda, version, expected):
    wheels.kernel()
    wheels.build(777, gencodes, cuda=cuda)
    output = python(TRY, **driver([90], version))
    assert output == expected if expected == "777" else expected in output


def test_a_bad_stand_in_is_named(wheels, monkeypatch):
    wheels.kernel()
    monkeypatch.setenv("CUBINET_DEVICE_ARCH", "banana")
    with pytest.raises(InputError, match="CUBINET_DEVICE_ARCH: 'banana'"):
        Library(wheels.package).load("k")
