"""Each binding, from a wheel and from the JIT. All modules have one kernel of one name."""

import contextlib
import sysconfig
from pathlib import Path

import pytest
import torch

import cubinet

slow = pytest.mark.slow
ATEN = [pytest.param(name, marks=slow) for name in ("aten_torch", "aten_pybind11")]
BINDINGS = ["c", "pybind11", "torch", "tvm_ffi", *ATEN]


@pytest.fixture
def x(device):
    return torch.randn(100_003, device=device)


@pytest.mark.parametrize("name", BINDINGS)
def test_launch(scaler, launching, x, name):
    scale, out = scaler(name, 2), torch.zeros_like(x)
    with launching():
        scale(out, x)
    assert torch.equal(out, x * 2)


@pytest.mark.parametrize("name", BINDINGS)
def test_graph_replay(scaler, launching, x, name):
    """A launch on any stream but the current one would be missing from the graph."""
    scale, out = scaler(name, 2), torch.zeros_like(x)
    with launching():
        scale(out, x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        scale(out, x)
    x.normal_()
    graph.replay()
    assert torch.equal(out, x * 2)


@pytest.mark.parametrize(
    "name", ["c", *(pytest.param(n, marks=slow) for n in ("pybind11", "torch", "tvm_ffi")), *ATEN]
)
def test_a_jit_variant_beside_a_prebuilt_one(scaler, launching, monkeypatch, x, name):
    if "pybind11" in name and not Path(sysconfig.get_path("include"), "Python.h").exists():
        pytest.skip("needs Python.h")
    with monkeypatch.context() as patch:
        patch.setenv("CUBINET_DISABLE_JIT", "1")
        prebuilt = scaler(name, 2)
    compiled = scaler(name, 3)
    outs = x.new_zeros(2, len(x))
    with launching():
        compiled(outs[1], x)
        prebuilt(outs[0], x)
    assert torch.equal(outs, torch.stack([x * 2, x * 3]))


@slow
def test_the_jit_during_graph_capture(scaler, launching, device, x):
    out = torch.zeros_like(x)
    graph = torch.cuda.CUDAGraph() if device == "cuda" else None
    with launching(), torch.cuda.graph(graph) if graph else contextlib.nullcontext():
        scaler("many", 163)(out, x)
    assert not out.any()
    graph.replay()
    assert torch.equal(out, x * 163)


@slow
def test_many_modules_from_wheels_and_the_jit_in_one_process(scaler, launching, x):
    factors = list(range(100, 132))
    cubinet.Library("probes_slow").prebuild("many", factor=factors)
    names = ["c", "pybind11", "torch", "tvm_ffi", "aten_torch", "aten_pybind11"]
    variants = [*(("many", factor) for factor in factors), *((name, 2) for name in names)]
    functions = [scaler(*variant) for variant in variants]
    outs = x.new_zeros(len(variants), len(x))
    with launching():
        for function, out in zip(functions, outs, strict=True):
            function(out, x)
    assert torch.equal(outs, torch.stack([x * factor for _, factor in variants]))
