"""Rotary position embedding, through the `c` binding."""

import ctypes
from ctypes import c_bool, c_char_p, c_int, c_int64, c_void_p

import torch
from torch import Tensor

from cubinet_kernels._inputs import FLOATS, check
from cubinet_kernels._launch import current_stream, library, operator


def rope_table(
    length: int, rotary_dim: int, base: float = 10_000.0, device: torch.device | str = "cuda"
) -> Tensor:
    """Returns the float32 `[length, rotary_dim]` table of cosines, then sines, for `apply_rope`."""
    if rotary_dim <= 0 or rotary_dim % 2:
        raise ValueError(f"rotary_dim must be positive and even, not {rotary_dim}")
    if not base > 0:
        raise ValueError(f"base must be positive, not {base}")
    # In float32, the angles of late positions would be off by hundredths of a radian.
    exponents = torch.arange(0, rotary_dim, 2, dtype=torch.float64, device=device) / rotary_dim
    positions = torch.arange(length, dtype=torch.float64, device=device)
    angles = torch.outer(positions, base**-exponents)
    return torch.cat([angles.cos(), angles.sin()], dim=1).float()


def apply_rope(
    q: Tensor, k: Tensor, positions: Tensor, table: Tensor, *, interleaved: bool = False
) -> None:
    """Rotates the first `table.shape[1]` elements of each head of `q` and `k`, in place.

    Both are `[tokens, heads, head_dim]`, and may be slices of one projection. Element `i` is
    paired with `i + rotary_dim / 2`, or with its neighbour if `interleaved`. A position outside
    the table turns that token's rotated elements into NaN.
    """
    check("q", q, FLOATS, ["tokens", "heads", "head_dim"], strided=True)
    tokens, _, head_dim = q.shape
    check("k", k, [q.dtype], [tokens, "heads", head_dim], beside=q, strided=True)
    check("positions", positions, [torch.int64], [tokens], beside=q)
    check("table", table, [torch.float32], ["length", "rotary_dim"], beside=q)
    if table.shape[1] % 2 or table.shape[1] > head_dim:
        raise ValueError(
            f"the width of table must be even and at most {head_dim}, not {table.shape[1]}"
        )
    _apply_rope(q, k, positions, table, interleaved)


class _Heads(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("count", c_int64),
        ("token_stride", c_int64),
        ("head_stride", c_int64),
    )


def _heads(name: str, x: Tensor) -> _Heads:
    if x.numel() and any(x.stride(dim) < x.shape[2] and x.shape[dim] > 1 for dim in (0, 1)):
        raise ValueError(f"the heads of {name} share memory; pass {name}.contiguous()")
    return _Heads(x.data_ptr(), x.shape[1], x.stride(0), x.stride(1))


@operator("q", "k")
def _apply_rope(q: Tensor, k: Tensor, positions: Tensor, table: Tensor, interleaved: bool) -> None:
    if q.data_ptr() == k.data_ptr():
        raise ValueError("q and k share memory, and both are written; clone one of them")
    launch = library.load("rope").apply_rope
    launch.restype = c_char_p
    error = launch(
        c_int(FLOATS.index(q.dtype)),
        ctypes.byref(_heads("q", q)),
        ctypes.byref(_heads("k", k)),
        c_void_p(positions.data_ptr()),
        c_int64(len(positions)),
        c_void_p(table.data_ptr()),
        c_int64(len(table)),
        c_int(table.shape[1] // 2),
        c_bool(interleaved),
        c_void_p(current_stream()),
    )
    if error:
        raise RuntimeError(f"the kernel did not launch: {error.decode()}")
