"""GPUs as the driver reports them."""

import subprocess
import sys

import pytest

from cubinet import InputError, Library
from cubinet.provision import parts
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


FAILING = """
    int broken = 1;
    static int status(const char* name) { return broken && SAME(name, "WHICH") ? STATUS : 0; }
    int cuInit(unsigned) { return status("cuInit"); }
    int cuDriverGetVersion(int* v) { *v = 13000; return status("cuDriverGetVersion"); }
    int cuDeviceGetCount(int* count) { *count = 1; return status("cuDeviceGetCount"); }
    int cuDeviceGet(int* device, int) { *device = 0; return status("cuDeviceGet"); }
    int cuDeviceGetName(char*, int, int) { return 0; }
    int cuDeviceGetAttribute(int* value, int attribute, int) {
      *value = attribute == 75 ? 9 : 0;
      return status("cuDeviceGetAttribute");
    }
    int cuGetErrorString(int, const char** text) { *text = "its own words"; return 0; }
""".replace("SAME", "!__builtin_strcmp")
LOAD = TRY.replace("NoArtifactError", "CubinetError")


@pytest.fixture
def failing(wheels, driver, tmp_path):
    """Modules for two GPUs, and a driver for the second in which one function fails."""
    wheels.kernel()
    wheels.build(100, "sm_100a")
    wheels.build(90, "sm_90a", wheel="jit_cache_sm90a")

    def make(function, status):
        source = FAILING.replace("WHICH", function).replace("STATUS", str(status))
        modules.shared_object(source, tmp_path / "libcuda.so.1")
        return {"LD_LIBRARY_PATH": str(tmp_path)}

    return make


@pytest.mark.parametrize(
    "function",
    ["cuInit", "cuDriverGetVersion", "cuDeviceGetCount", "cuDeviceGet", "cuDeviceGetAttribute"],
)
def test_a_failing_driver_is_an_error_and_is_not_remembered(failing, python, function):
    repair = """
    import ctypes
    ctypes.c_int.in_dll(ctypes.CDLL("libcuda.so.1"), "broken").value = 0
    """
    env = failing(function, 803)
    error, value = python(LOAD + repair + LOAD, **env).splitlines()
    assert f"{function} gave error 803, its own words. Use the libcuda.so.1 of" in error
    assert value == "90"
    assert python(LOAD, **env, CUBINET_DEVICE_ARCH="10.0") == "100"


def test_a_driver_that_does_not_load_is_an_error(failing, python, tmp_path):
    (tmp_path / "libcuda.so.1").write_bytes(b"")
    assert "file too short" in python(LOAD, LD_LIBRARY_PATH=str(tmp_path))
    assert python(LOAD, LD_LIBRARY_PATH=str(tmp_path), CUBINET_DEVICE_ARCH="9.0") == "90"


def test_no_device_and_the_toolkits_stub_are_no_gpu(failing, python, tmp_path):
    code = "from cubinet.loader.host import Host; print(Host.detect()[:3])"
    assert python(code, **failing("cuInit", 100)) == "((), False, (13, 0))"
    (stub,) = parts.builtin("cuda-13.0")[0].glob("targets/*/lib/stubs/libcuda.so")
    (tmp_path / "libcuda.so.1").unlink()
    (tmp_path / "libcuda.so.1").symlink_to(stub)
    assert python(code, LD_LIBRARY_PATH=str(tmp_path)) == "((), False, None)"


def test_doctor_shows_why_the_driver_fails(failing, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", failing("cuInit", 999)["LD_LIBRARY_PATH"])
    done = subprocess.run([sys.executable, "-m", "cubinet", "doctor"], capture_output=True)
    assert done.returncode == 1
    assert b"cuInit gave error 999, its own words" in done.stdout + done.stderr
    assert b"Traceback" not in done.stderr
