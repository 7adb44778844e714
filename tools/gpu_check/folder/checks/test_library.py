"""The kernel library's modules in one process. The tests in kernels/ need a GPU from the start."""

import contextlib
import importlib

import pytest
import torch

import cubinet


@pytest.mark.parametrize("name", ["activation", "rope", "sampling"])
def test_a_launch_beside_every_other_module(launching, device, monkeypatch, name):
    library = cubinet.Library("cubinet_kernels")
    modules = [library.load(kernel) for kernel in ("activation", "norm", "rope", "softmax")]
    modules += [
        library.load("decode", dtype=dtype, head_dim=head_dim)
        for dtype in ("f16", "bf16")
        for head_dim in (64, 128)
    ]
    assert len(set(map(id, modules))) == 8
    python = importlib.import_module(f"cubinet_kernels.{name}")
    if device == "cpu":
        monkeypatch.setattr(torch.cuda, "device", lambda _: contextlib.nullcontext())
        monkeypatch.setattr(python, "current_stream", lambda: 0, raising=False)

    x, out = torch.randn(3, 2, 8, device=device), torch.zeros(3, 2, 8, device=device)
    if name == "activation":
        operator, arguments = python._silu_and_mul, (out, torch.cat([x, x], -1))
        expected = torch.nn.functional.silu(x) * x
    elif name == "sampling":
        operator, arguments, expected = python._softmax, (out, x, 1.0), x.softmax(-1)
    else:
        quarter_turn = torch.tensor([[0.0] * 4 + [1.0] * 4], device=device)
        positions = torch.zeros(3, dtype=torch.int64, device=device)
        operator = python._apply_rope
        arguments = (out.copy_(x), x.clone(), positions, quarter_turn, False)
        expected = torch.cat([-x[..., 4:], x[..., :4]], -1)
    with launching():
        operator.redispatch(torch._C.DispatchKeySet(torch._C.DispatchKey.CUDA), *arguments)
    torch.testing.assert_close(out, expected)


@pytest.mark.slow
def test_the_jit_compiles_the_variant_that_no_wheel_holds():
    module = cubinet.Library("cubinet_kernels").load("decode", dtype="f16", head_dim=256)
    assert torch._C._dispatch_has_kernel_for_dispatch_key(
        module.paged_decode.default.name(), "CUDA"
    )
