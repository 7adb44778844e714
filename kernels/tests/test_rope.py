import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("gpu")


def reference(x, positions, rotary_dim, interleaved=False):
    """Multiplies each pair, as a complex number, by its phase."""
    pair = torch.arange(rotary_dim // 2, device="cuda")
    first = 2 * pair if interleaved else pair
    second = first + (1 if interleaved else rotary_dim // 2)
    angles = positions[:, None, None] / 10_000 ** (2 * pair.double() / rotary_dim)
    out = x.to(torch.float64, copy=True)
    turned = torch.complex(out[..., first], out[..., second]) * torch.exp(1j * angles)
    out[..., first], out[..., second] = turned.real, turned.imag
    return out.to(x.dtype)


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize(
    ("tokens", "heads", "kv_heads", "head_dim", "rotary_dim"),
    [(1, 1, 1, 2, 2), (37, 32, 8, 128, 128), (5, 9, 3, 80, 20), (3, 2, 0, 8, 8), (0, 4, 4, 8, 8)],
)
def test_slices_of_one_projection(
    ck, dtype, interleaved, tokens, heads, kv_heads, head_dim, rotary_dim
):
    qkv = torch.randn(tokens, heads + 2 * kv_heads, head_dim, dtype=dtype, device="cuda")
    q, k, v = qkv.split([heads, kv_heads, kv_heads], dim=1)
    positions = torch.randint(131_072, (tokens,), device="cuda")
    rotated = [reference(x, positions, rotary_dim, interleaved) for x in (q, k)]
    expected = torch.cat([*rotated, v], dim=1)
    ck.apply_rope(q, k, positions, ck.rope_table(131_072, rotary_dim), interleaved=interleaved)
    torch.testing.assert_close(qkv, expected)


def test_positions_outside_the_table_give_nan(ck):
    q, k = torch.randn(2, 4, 2, 8, device="cuda")
    ck.apply_rope(q, k, torch.tensor([-1, 15, 16, 2**32], device="cuda"), ck.rope_table(16, 8))
    assert q[[0, 2, 3]].isnan().all() and k[[0, 2, 3]].isnan().all()
    assert q[1].isfinite().all() and k[1].isfinite().all()


def test_shared_memory_is_refused(ck):
    q, k = torch.randn(2, 4, 1, 8, device="cuda")
    rest = torch.arange(4, device="cuda"), ck.rope_table(4, 8)
    with pytest.raises(ValueError, match="heads of k share memory"):
        ck.apply_rope(q, k.expand(4, 3, 8), *rest)
    with pytest.raises(ValueError, match="q and k share memory"):
        ck.apply_rope(q, q, *rest)


def test_offsets_past_32_bits(ck, large_gpu):
    qk = torch.randn(2**20 + 2, 32, 128, dtype=torch.float16, device="cuda")
    positions = torch.randint(64, (len(qk),), device="cuda")
    expected = reference(qk[-4:], positions[-4:], 128)
    ck.apply_rope(qk[:, :24], qk[:, 24:], positions, ck.rope_table(64, 128))
    torch.testing.assert_close(qk[-4:], expected)
