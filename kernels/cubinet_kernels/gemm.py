"""A matrix product for compute capability 9.0: a bare cubin, launched through cuda-core."""

import re
from functools import cache

from cuda.core import Device, Kernel, LaunchConfig, ObjectCode, Stream, launch
from torch import Tensor

from cubinet_kernels._inputs import HALVES, check, check_aligned
from cubinet_kernels._launch import current_stream, library, operator

_kernels: dict[tuple[str, int], Kernel] = {}


def linear(x: Tensor, weight: Tensor) -> Tensor:
    """Returns `x @ weight.T` for `x` of `[..., k]` and `weight` of `[n, k]`, summed in float32."""
    check("x", x, HALVES)
    check("weight", weight, [x.dtype], ["n", x.shape[-1]], beside=x)
    if x.shape[-1] % 8:
        raise ValueError(f"the last dimension of x must be a multiple of 8, not {x.shape[-1]}")
    out = x.new_empty((*x.shape[:-1], weight.shape[0]))
    _linear(out, x, weight)
    return out


@operator("out")
def _linear(out: Tensor, x: Tensor, weight: Tensor) -> None:
    check_aligned("x", x)
    check_aligned("weight", weight)
    n, k = weight.shape
    m = out.numel() // n
    # Unlike the runtime, the driver gives a new thread no context of its own accord.
    Device(x.get_device()).set_current()
    kernel = _kernel(HALVES[x.dtype], x.get_device())
    header = _header()
    blocks = -(-m // header["GEMM_TILE_M"]) * -(-n // header["GEMM_TILE_N"])
    config = LaunchConfig(grid=blocks, block=header["GEMM_THREADS"])
    stream = Stream.from_handle(current_stream())
    launch(stream, config, kernel, out.data_ptr(), x.data_ptr(), weight.data_ptr(), m, n, k)


def _kernel(dtype: str, device: int) -> Kernel:
    """The kernel for `device`, which is current."""
    if (dtype, device) not in _kernels:
        code = ObjectCode.from_cubin(library.cubin("gemm", dtype=dtype).read_bytes())
        # Racing threads must launch the one that is kept: a dropped kernel is unloaded.
        _kernels.setdefault((dtype, device), code.get_kernel("gemm"))
    return _kernels[dtype, device]


@cache
def _header() -> dict[str, int]:
    text = library.artifact("include/gemm.h").read_text()
    return {name: int(value) for name, value in re.findall(r"#define (\w+) (\d+)", text)}
