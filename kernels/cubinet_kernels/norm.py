"""RMSNorm, through the `torch` binding. Compiled graphs call the module's `rmsnorm` directly."""

from functools import cache

import torch
from torch import Tensor

from cubinet_kernels._inputs import FLOATS, check
from cubinet_kernels._launch import library, operator


def rmsnorm(x: Tensor, weight: Tensor, eps: float = 1e-6) -> Tensor:
    """Returns `x / sqrt(mean(x * x) + eps) * weight`, with the mean over the last dimension."""
    _check(x, weight)
    out = x.new_empty(x.shape)
    getattr(torch.ops, _namespace(x.device)).rmsnorm.default(out, x, weight, eps)
    return out


def add_rmsnorm(x: Tensor, residual: Tensor, weight: Tensor, eps: float = 1e-6) -> None:
    """In place: `residual += x`, then `x[:] = rmsnorm(residual, weight, eps)`."""
    _check(x, weight)
    check("residual", residual, [x.dtype], x.shape, beside=x)
    _add_rmsnorm(x, residual, weight, eps)


# torch's stable ABI gives the module's own operator no way to bump a tensor's version.
@operator("x", "residual")
def _add_rmsnorm(x: Tensor, residual: Tensor, weight: Tensor, eps: float) -> None:
    library.load("norm").add_rmsnorm.default(x, residual, weight, eps)


def _check(x: Tensor, weight: Tensor) -> None:
    check("x", x, FLOATS)
    check("weight", weight, [x.dtype], [x.shape[-1]], beside=x)


# torch.compile runs this while tracing, where it would trace through `cache` into the loader.
@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _namespace(device: torch.device) -> str:
    return _load(device)


@cache
def _load(device: torch.device) -> str:
    with torch.cuda.device(device if device.type == "cuda" else -1):
        return str(library.load("norm").name)
