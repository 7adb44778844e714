"""The gated activation of a SwiGLU layer, through the `pybind11` binding."""

from torch import Tensor

from cubinet_kernels._inputs import FLOATS, check
from cubinet_kernels._launch import current_stream, library, operator


def silu_and_mul(x: Tensor) -> Tensor:
    """Returns `silu(x[..., :d]) * x[..., d:]` for an `x` whose last dimension is `2 * d`."""
    check("x", x, FLOATS)
    if x.shape[-1] % 2:
        raise ValueError(f"the last dimension of x must be even, not {x.shape[-1]}")
    out = x.new_empty((*x.shape[:-1], x.shape[-1] // 2))
    _silu_and_mul(out, x)
    return out


@operator("out")
def _silu_and_mul(out: Tensor, x: Tensor) -> None:
    width = out.shape[-1]
    rows = out.numel() // width
    library.load("activation").silu_and_mul(
        FLOATS.index(x.dtype), out.data_ptr(), x.data_ptr(), rows, width, current_stream()
    )
