"""Checks of tensor arguments. All but `check_aligned` can be traced by torch.compile."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor

# The position of each is its number in include/dtype.h.
FLOATS = (torch.float16, torch.bfloat16, torch.float32)
# The values of the `dtype` parameter in BUILD.bazel.
HALVES = {torch.float16: "f16", torch.bfloat16: "bf16"}


def check(
    name: str,
    tensor: Tensor,
    dtypes: Collection[torch.dtype],
    shape: Sequence[int | str] | None = None,
    *,
    beside: Tensor | None = None,
    strided: bool = False,
) -> None:
    """Raises unless a kernel can take `tensor`.

    A string in `shape` names a dimension of any size. `beside` is a tensor whose device this one
    must share. A `strided` tensor needs to be contiguous only in its last dimension.
    """
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, not {type(tensor).__name__}")
    if tensor.dtype not in dtypes:
        raise TypeError(f"{name} must be {' or '.join(map(str, dtypes))}, not {tensor.dtype}")
    if not (tensor.is_cuda or tensor.is_meta):
        raise ValueError(f"{name} is on {tensor.device}; move it to a CUDA device")
    if beside is not None and tensor.device != beside.device:
        raise ValueError(f"{name} is on {tensor.device}; move it to {beside.device}, like the rest")
    if tensor.dim() == 0:
        raise ValueError(f"{name} must have at least one dimension")
    if shape is not None and not _matches(tensor.shape, shape):
        expected = ", ".join(map(str, shape))
        raise ValueError(f"{name} must have shape [{expected}], not {list(tensor.shape)}")
    if not (tensor.is_contiguous() or (strided and tensor.stride(-1) == 1)):
        part = " in its last dimension" if strided else ""
        raise ValueError(f"{name} must be contiguous{part}; pass {name}.contiguous()")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise ValueError(f"{name} requires grad, but there is no backward; use torch.no_grad()")


def check_aligned(name: str, tensor: Tensor) -> None:
    """Raises unless each row of `tensor` can be read 16 bytes at a time."""
    # Nothing is read from an empty tensor, and torch gives it arbitrary strides.
    if not tensor.numel():
        return
    offsets = tensor.data_ptr()
    for size, stride in zip(tensor.shape[:-1], tensor.stride(), strict=False):
        if size > 1:
            offsets |= stride * tensor.element_size()
    if offsets % 16:
        raise ValueError(f"the rows of {name} must be 16-byte aligned; pass {name}.clone()")


def _matches(sizes: Sequence[int], shape: Sequence[int | str]) -> bool:
    return len(sizes) == len(shape) and all(
        isinstance(wanted, str) or size == wanted for size, wanted in zip(sizes, shape, strict=True)
    )
