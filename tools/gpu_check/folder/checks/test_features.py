"""The CUDA features whose host and device halves must agree, by each way that an image arrives.

`fat` has a host object with another gencode's stubs, `thin` is its wheel for one architecture,
`ptx` holds only PTX for 8.0, which the driver compiles, and `jit` holds no compiled code.
`wrapped` is no wheel, but what a plain build made under `cubinet wrap`.
"""

import ctypes
from importlib.resources import files

import pytest
import torch
from cuda.core import Device, LaunchConfig, ObjectCode, Stream, launch

import cubinet

SLOW_JIT = pytest.param("jit", marks=pytest.mark.slow)
SLOW_WRAPPED = pytest.param("wrapped", marks=pytest.mark.slow)
LAUNCHES = {
    "cluster": 1 + 2 + 4 + 8,
    "cooperative": 80,
    "function_pointer": 144,
    "large_parameters": 77,
    "large_shared_memory": sum(range(32)),
    "launch_bounds": 96,
    "variable_template": 31,
}


def load(origin, name):
    if origin == "wrapped":
        return ctypes.CDLL(files("probes_wrapped") / f"{name}.so")
    return cubinet.Library(f"probes_{origin}").load(name)


def succeed(error):
    if error:
        raise RuntimeError(f"CUDA error {error}")


def arch_of(origin):
    return 800 if origin == "ptx" else 900


@pytest.mark.parametrize("origin", ["fat", "thin", "ptx", "wrapped", SLOW_JIT])
def test_symbols_templates_and_lambdas(launching, origin):
    run, results = load(origin, "features").run, (ctypes.c_int * 7)()
    with launching():
        succeed(run(results))
    assert list(results) == [18, 3, 4, 42, 2016, arch_of(origin), 9]


@pytest.mark.parametrize(
    ("origin", "name"),
    [
        *((origin, name) for origin in ("fat", "thin") for name in LAUNCHES),
        *(pytest.param("wrapped", name, marks=pytest.mark.slow) for name in LAUNCHES),
        pytest.param("jit", "cluster", marks=pytest.mark.slow),
    ],
)
def test_kinds_of_launch(launching, origin, name):
    function, result = getattr(load(origin, "launches"), name), ctypes.c_int()
    with launching():
        succeed(function(ctypes.byref(result)))
    assert result.value == LAUNCHES[name]


@pytest.mark.parametrize("origin", ["fat", "thin", "jit", SLOW_WRAPPED])
def test_a_device_link_with_a_nested_launch(launching, origin):
    run = load(origin, "calls").run
    with launching():
        result = run()
        succeed(max(-result, 0))
    assert result == 109


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["slow", "wrapped"])
def test_cub_finds_its_kernels_by_the_arch_list(launching, origin):
    total = load(origin, "device_wide").sum
    with launching():
        result = total()
        succeed(max(-result, 0))
    assert result == sum(range(1000))


@pytest.mark.parametrize("origin", ["fat", "ptx", "jit"])
def test_a_bare_image_through_cuda_core(launching, device, origin):
    image = cubinet.Library(f"probes_{origin}").cubin("bare").read_bytes()
    assert image.startswith(b"\x7fELF") == (origin != "ptx")
    code = (ObjectCode.from_ptx if origin == "ptx" else ObjectCode.from_cubin)(image)
    out = torch.zeros(1, dtype=torch.int64, device=device)
    with launching():
        Device(0).set_current()
        stream = Stream.from_handle(torch.cuda.current_stream().cuda_stream)
        kernel = code.get_kernel("add_arch")
        launch(stream, LaunchConfig(grid=1, block=1), kernel, out.data_ptr(), 2**40)
    assert out.item() == 2**40 + arch_of(origin)
