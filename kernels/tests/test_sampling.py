import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("gpu")


def assert_softmax(out, logits, temperature=1.0):
    expected = (logits.double() / temperature).softmax(-1).to(logits.dtype)
    # The default absolute tolerance would pass any answer for a large vocabulary.
    rtol = max(torch.finfo(logits.dtype).eps, 2e-5)
    torch.testing.assert_close(out, expected, rtol=rtol, atol=1e-7, equal_nan=True)


@pytest.mark.parametrize("temperature", [1.0, 0.3])
@pytest.mark.parametrize(
    "shape", [(1,), (2, 3, 64), (4, 50257), (3, 128256), (0, 8), (3, 0)], ids=str
)
def test_softmax(ck, dtype, shape, temperature):
    logits = torch.randn(shape, dtype=dtype, device="cuda") * 3
    assert_softmax(ck.softmax(logits, temperature), logits, temperature)


def test_unaligned_logits(ck, dtype):
    logits = torch.randn(257, dtype=dtype, device="cuda")[1:].view(4, 64)
    assert_softmax(ck.softmax(logits), logits)


def test_masks_and_extremes_match_torch(ck, dtype):
    logits = torch.randn(5, 8192, dtype=dtype, device="cuda")
    logits[0, :8000] = -torch.inf
    logits[1] = -torch.inf
    logits[2] = torch.finfo(dtype).min
    logits[3, 7] = torch.finfo(dtype).max
    logits[4, 7] = torch.nan
    assert_softmax(ck.softmax(logits), logits)


def test_a_tiny_temperature_picks_the_largest(ck):
    logits = torch.randn(8, 1000, device="cuda")
    assert_softmax(ck.softmax(logits, 1e-12), logits, 1e-12)


def test_offsets_past_32_bits(ck, large_gpu):
    logits = torch.randn(2**19 + 2, 8192, dtype=torch.float16, device="cuda")
    assert_softmax(ck.softmax(logits)[-4:], logits[-4:])
