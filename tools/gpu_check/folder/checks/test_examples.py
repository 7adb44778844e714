"""An operator of causal-conv1d and one of vLLM, through their own names, against torch."""

import os
import subprocess
import sys

import pytest
import torch

pytestmark = pytest.mark.slow


def test_causal_conv1d(device, launching):
    from causal_conv1d.causal_conv1d_interface import causal_conv1d_fn, causal_conv1d_ref

    x, weight = torch.randn(2, 64, 130, device=device), torch.randn(64, 4, device=device)
    expected = causal_conv1d_ref(x.cpu(), weight.cpu(), activation="silu")
    with launching(r"Expected x.is_cuda\(\)"):
        out = causal_conv1d_fn(x, weight, activation="silu")
    torch.testing.assert_close(out.cpu(), expected, rtol=1e-3, atol=1e-3)


def test_vllm(device, launching):
    flags = sys.getdlopenflags()
    # This cut of the extension does not define its other operators.
    sys.setdlopenflags(os.RTLD_LAZY)
    try:
        import vllm._C_stable_libtorch  # noqa: F401
    finally:
        sys.setdlopenflags(flags)
    x = torch.randn(7, 1024, device=device)
    expected = torch.nn.functional.silu(x[:, :512]) * x[:, 512:]
    out = torch.zeros_like(expected)
    with launching("with arguments from the 'CPU' backend"):
        torch.ops._C.silu_and_mul(out, x)
    torch.testing.assert_close(out, expected, rtol=1e-4, atol=1e-4)


def test_a_child_uses_cuda_after_its_parent_imported(launching):
    code = """if True:
        import os, torch, causal_conv1d
        if not os.fork():
            x, weight = torch.ones(1, 8, 8, device="cuda"), torch.ones(8, 2, device="cuda")
            print(causal_conv1d.causal_conv1d_fn(x, weight).sum().item())
        else:
            os.wait()
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    with launching("Found no NVIDIA driver|driver on your system is too old|No CUDA GPUs"):
        assert done.stdout == "120.0\n", done.stderr
