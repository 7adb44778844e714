"""Logits to probabilities, through the `tvm_ffi` binding."""

import torch
from torch import Tensor

from cubinet_kernels._inputs import FLOATS, check
from cubinet_kernels._launch import library, operator

_FLOAT32 = torch.finfo(torch.float32)
_LOWEST, _HIGHEST = _FLOAT32.tiny, 1 / _FLOAT32.tiny


def softmax(logits: Tensor, temperature: float = 1.0) -> Tensor:
    """Returns `softmax(logits / temperature)` over the last dimension. `-inf` masks an entry."""
    check("logits", logits, FLOATS)
    if not _LOWEST <= temperature <= _HIGHEST:
        raise ValueError(f"temperature must be positive and fit a float32, not {temperature}")
    out = logits.new_empty(logits.shape)
    _softmax(out, logits, 1 / temperature)
    return out


@operator("out")
def _softmax(out: Tensor, logits: Tensor, scale: float) -> None:
    library.load("softmax").softmax(out, logits.detach(), scale)
