import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("gpu")


def reference(x):
    gate, values = x.double().tensor_split(2, dim=-1)
    return (torch.nn.functional.silu(gate) * values).to(x.dtype)


@pytest.mark.parametrize("offset", [0, 1], ids=["aligned", "unaligned"])
@pytest.mark.parametrize("shape", [(2,), (3, 14), (2, 5, 24), (65, 28672), (0, 8), (3, 0)], ids=str)
def test_silu_and_mul(ck, dtype, shape, offset):
    x = torch.randn(offset + torch.Size(shape).numel(), dtype=dtype, device="cuda")
    x = x[offset:].view(shape)
    torch.testing.assert_close(ck.silu_and_mul(x), reference(x))


def test_extreme_gates(ck, dtype):
    x = torch.tensor([-60_000, -100, 100, 60_000, 1, 1, 1, 1], dtype=dtype, device="cuda")
    torch.testing.assert_close(ck.silu_and_mul(x), reference(x))


def test_offsets_past_32_bits(ck, large_gpu):
    x = torch.randn(2**19 + 2, 8192, dtype=torch.float16, device="cuda")
    torch.testing.assert_close(ck.silu_and_mul(x)[-4:], reference(x[-4:]))
