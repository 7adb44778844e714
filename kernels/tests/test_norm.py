import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("gpu")

SHAPES = [
    (1,),
    (3, 7),
    (2, 5, 128),
    (33, 4096),
    (4, 4099),
    (2, 16384),
    (2**20 + 3, 8),
    (0, 8),
    (3, 0),
]


def reference(x, weight, eps=1e-6):
    wide = x.double()
    return (wide * (wide.square().mean(-1, keepdim=True) + eps).rsqrt() * weight).to(x.dtype)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_rmsnorm(ck, dtype, shape):
    x = torch.randn(shape, dtype=dtype, device="cuda")
    weight = torch.randn(shape[-1], dtype=dtype, device="cuda")
    torch.testing.assert_close(ck.rmsnorm(x, weight, eps=0.25), reference(x, weight, 0.25))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_add_rmsnorm(ck, dtype, shape):
    x, residual = torch.randn(2, *shape, dtype=dtype, device="cuda")
    weight = torch.randn(shape[-1], dtype=dtype, device="cuda")
    total = x + residual
    ck.add_rmsnorm(x, residual, weight)
    assert torch.equal(residual, total)
    torch.testing.assert_close(x, reference(total, weight))


@pytest.mark.parametrize(("x_offset", "weight_offset"), [(1, 0), (0, 1)])
def test_unaligned_tensors(ck, dtype, x_offset, weight_offset):
    x = torch.randn(x_offset + 256, dtype=dtype, device="cuda")[x_offset:].view(4, 64)
    weight = torch.randn(weight_offset + 64, dtype=dtype, device="cuda")[weight_offset:]
    torch.testing.assert_close(ck.rmsnorm(x, weight), reference(x, weight))


def test_squares_may_pass_the_range_of_float16(ck):
    x = torch.full((2, 64), 60_000, dtype=torch.float16, device="cuda")
    assert torch.equal(ck.rmsnorm(x, torch.ones_like(x[0])), torch.ones_like(x))


def test_overlapping_outputs_are_refused(ck):
    x = torch.randn(3, 8, device="cuda")
    with pytest.raises(RuntimeError, match="x and residual share memory"):
        ck.add_rmsnorm(x[:2], x[1:], torch.ones(8, device="cuda"))


def test_offsets_past_32_bits(ck, large_gpu):
    x = torch.randn(2**19 + 2, 8192, dtype=torch.float16, device="cuda")
    torch.testing.assert_close(ck.rmsnorm(x, x[0])[-4:], reference(x[-4:], x[0]))
