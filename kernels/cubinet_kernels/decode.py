"""Attention from one new token of each sequence to a paged KV cache, by the `torch` binding."""

from functools import cache

import torch
from torch import Tensor

import cubinet
from cubinet_kernels._inputs import HALVES, check, check_aligned
from cubinet_kernels._launch import current_stream, library, operator

_HEAD_DIMS = (64, 128, 256)
_BLOCKS_PER_MULTIPROCESSOR = 4
_TOKENS_PER_SPLIT = 128
_MAX_SPLITS = 64

decode_plans: cubinet.PlanCache[Tensor] = cubinet.PlanCache(capacity=8)


def paged_decode(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    seq_lens: Tensor,
    scale: float | None = None,
) -> Tensor:
    """Returns `softmax(q @ k.T * scale) @ v` for each sequence and head, in the shape of `q`.

    Args:
        q: `[batch, heads, head_dim]`.
        k_cache: `[pages, page_size, kv_heads, head_dim]`, where `kv_heads` divides `heads`.
        v_cache: Like `k_cache`. Both may be views, such as a transpose of a head-major cache.
        page_table: int32 `[batch, max_pages]`. Entries past a sequence's end are not read.
        seq_lens: int32 `[batch]`. An empty sequence gives zeros. One that does not fit its row
            of the table, or that names a page outside the cache, gives NaN.
        scale: `head_dim ** -0.5` by default.
    """
    check("q", q, HALVES, ["batch", "heads", "head_dim"], strided=True)
    batch, heads, head_dim = q.shape
    if head_dim not in _HEAD_DIMS:
        raise ValueError(f"head_dim must be one of {_HEAD_DIMS}, not {head_dim}")
    layout = ("pages", "page_size", "kv_heads", head_dim)
    check("k_cache", k_cache, [q.dtype], layout, beside=q, strided=True)
    check("v_cache", v_cache, [q.dtype], k_cache.shape, beside=q, strided=True)
    check("page_table", page_table, [torch.int32], [batch, "max_pages"], beside=q)
    check("seq_lens", seq_lens, [torch.int32], [batch], beside=q)
    kv_heads = k_cache.shape[2]
    if kv_heads == 0 or heads % kv_heads:
        raise ValueError(f"the cache's {kv_heads} heads must divide the {heads} heads of q")
    out = q.new_empty(q.shape)
    scale = head_dim**-0.5 if scale is None else scale
    _paged_decode(out, q, k_cache, v_cache, page_table, seq_lens, scale)
    return out


# Inductor's own CUDA graphs allow no allocation that outlives the call, as a workspace does.
@operator("out", tags=[torch.Tag.cudagraph_unsafe])
def _paged_decode(
    out: Tensor,
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    page_table: Tensor,
    seq_lens: Tensor,
    scale: float,
) -> None:
    check_aligned("q", q)
    check_aligned("k_cache", k_cache)
    check_aligned("v_cache", v_cache)
    batch, heads, head_dim = q.shape
    _, page_size, kv_heads, _ = k_cache.shape
    device = q.get_device()
    launch = library.load("decode", dtype=HALVES[q.dtype], head_dim=head_dim).paged_decode.default
    arguments = (out, q, k_cache, v_cache, page_table, seq_lens, scale)

    # Sequences are split only as far as it takes to fill the GPU, which bounds the workspace.
    splits = min(
        _multiprocessors(device) * _BLOCKS_PER_MULTIPROCESSOR // (batch * kv_heads),
        page_table.shape[1] * page_size // _TOKENS_PER_SPLIT,
        _MAX_SPLITS,
    )
    if splits <= 1:
        launch(*arguments, 1, None)
        return
    with decode_plans.borrow(
        (heads, kv_heads, head_dim),
        lambda floats: q.new_empty(floats, dtype=torch.float32),
        size=batch * heads * splits * (head_dim + 2),
        device=device,
        stream=current_stream(),
    ) as workspace:
        launch(*arguments, splits, workspace)


@cache
def _multiprocessors(device: int) -> int:
    return int(torch.cuda.get_device_properties(device).multi_processor_count)
