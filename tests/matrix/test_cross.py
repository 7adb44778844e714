"""Cross builds for aarch64, loaded by an aarch64 Python under qemu."""

import json
import subprocess
import textwrap
from pathlib import Path

import pytest

from cubinet.provision import parts
from sass import sass
from workspace import CHECKOUT

LOCKS = Path(__file__).parent / "locks"
AARCH64 = "--platforms=@cubinet//cuda_rules:linux_aarch64"
SOURCES = {
    "c.cu": """
        #include <string>
        __global__ void kernel(int* p) { *p = 1; }
        extern "C" int launch() { kernel<<<1, 1>>>(nullptr); return cudaGetLastError(); }
        extern "C" int get() { try { return std::stoi("x"); } catch (...) { return char(-1); } }
    """,
    "pybind11.cpp": """
        #include <pybind11/pybind11.h>
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("get", [] { return int(char(-1)); }); }
    """,
    "tvm_ffi.cpp": """
        #include <tvm/ffi/function.h>
        int value() { return char(-1); }
        TVM_FFI_DLL_EXPORT_TYPED_FUNC(get, value);
    """,
    "torch.cpp": """
        #include <torch/csrc/stable/library.h>
        #include <torch/csrc/stable/tensor.h>
        void fill(torch::stable::Tensor out) {
          if (out.numel() != 1) throw std::runtime_error("refused");
          *static_cast<float*>(out.data_ptr()) = char(-1);
        }
        STABLE_TORCH_LIBRARY(lib, m) { m.def("fill(Tensor(a!) out) -> ()"); }
        STABLE_TORCH_LIBRARY_IMPL(lib, CPU, m) { m.impl("fill", TORCH_BOX(&fill)); }
    """,
}


def write(workspace, package, *sources):
    rules = f"""
        NAMES = {{source.partition(".")[0]: source for source in {sources}}}
        [cuda_module(name = name, srcs = [NAMES[name]], binding = name) for name in NAMES]
        kernel_wheels(name = "wheels", package = "lib", version = "1", kernels = list(NAMES))
    """
    workspace.write({"BUILD.bazel": rules, **SOURCES}, package)
    return f"//{package}:wheels", "--pybind11_pythons=3.12"


def emulated(code, *sites):
    """What the code prints. A `char` is unsigned there, so `char(-1)` is 255."""
    qemu, python = (parts.install(LOCKS / f"{name}.json") for name in ("qemu", "aarch64-python"))
    sysroot = parts.builtin("aarch64-gcc-14")[0] / "aarch64-conda-linux-gnu/sysroot"
    command = [next(qemu.glob("bin/qemu-*aarch64")), "-L", sysroot, python / "bin/python3.12"]
    done = subprocess.run(
        [*command, "-c", textwrap.dedent(code)],
        env={
            "PYTHONPATH": ":".join(map(str, [CHECKOUT / "python", *sites])),
            "PYTHONDONTWRITEBYTECODE": "1",
            "CUBINET_DISABLE_JIT": "1",
            "CUBINET_DEVICE_ARCH": "8.0",
            "QEMU_SET_ENV": f"LD_LIBRARY_PATH={python}/lib:{sysroot}/lib:{sysroot}/lib64",
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_module_loads_and_the_library_wheel_is_shared(workspace, package, tmp_path):
    arguments = write(workspace, package, "c.cu")
    workspace.build(*arguments, "--output_groups=library")
    library = workspace.wheels(package)["library"].read_bytes()
    workspace.build(*arguments, AARCH64)
    wheels = workspace.wheels(package)
    assert wheels["library"].read_bytes() == library
    assert wheels["jit_cache"].name.endswith("-py3-none-manylinux_2_28_aarch64.whl")
    site = workspace.install(package, tmp_path)
    record = json.loads((site / "lib_jit_cache/manifest.jsonl").read_text().splitlines()[1])
    assert (record["machine"], record["glibc"]) == ("aarch64", "2.28")
    code = "import cubinet; c = cubinet.Library('lib').load('c'); print(c.get(), c.launch())"
    # 35 is cudaErrorInsufficientDriver: the CUDA runtime ran, and found no aarch64 driver.
    assert emulated(code, site) == ["255", "35"]


@pytest.mark.full
@pytest.mark.parametrize("cuda", ["12.9", "13.0"])
def test_a_device_link_and_nvidias_libraries(workspace, package, cuda):
    rules = """
        cuda_module(
            name = "k",
            srcs = ["a.cu", "b.cu"],
            binding = "c",
            copts = ["-rdc=true"],
            linkopts = ["-lcuda", "-lcublasLt"],
        )
    """
    user = """
        #include <cuda.h>
        extern "C" size_t cublasLtGetVersion();
        __device__ int far();
        __global__ void kernel(int* p) { *p = far(); }
        extern "C" int run() { kernel<<<1, 1>>>(0); return cuInit(0) + cublasLtGetVersion(); }
    """
    files = {"BUILD.bazel": rules, "a.cu": user, "b.cu": "__device__ int far() { return 1; }"}
    workspace.write(files, package)
    workspace.build(f"//{package}:k", AARCH64, f"--cuda_version={cuda}")
    module = workspace.bin / package / "k/default.so"
    assert "_Z6kernelPi" in sass(module)["sm_80"]
    content = module.read_bytes()
    assert content[18] == 183, "e_machine is not aarch64"
    assert b"libcuda.so.1\0" in content
    assert f"libcublasLt.so.{cuda[:2]}\0".encode() in content


@pytest.mark.full
def test_every_binding_loads(workspace, package, tmp_path):
    workspace.build(*write(workspace, package, "pybind11.cpp", "tvm_ffi.cpp", "torch.cpp"), AARCH64)
    code = """
        import cubinet, torch
        load = cubinet.Library("lib").load
        out = torch.zeros(1)
        load("torch").fill(out)
        print(load("pybind11").get(), load("tvm_ffi").get(), int(out))
        try:
            load("torch").fill(torch.zeros(2))
        except RuntimeError as error:
            print(error)
    """
    bindings = parts.install(LOCKS / "aarch64-bindings.json") / "site-packages"
    printed = emulated(code, workspace.install(package, tmp_path), bindings)
    assert printed == ["255", "255", "255", "refused"]
