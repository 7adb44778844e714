import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("hopper")


@pytest.mark.parametrize(
    ("rows", "n", "k"),
    [
        ((), 1, 8),
        ((128,), 64, 64),
        ((2, 129), 67, 200),
        ((512,), 1024, 4096),
        ((0,), 8, 8),
        ((3,), 0, 8),
        ((3,), 5, 0),
    ],
    ids=str,
)
def test_linear(ck, half, rows, n, k):
    x = torch.randn(*rows, k, dtype=half, device="cuda")
    weight = torch.randn(n, k, dtype=half, device="cuda") / max(k, 1) ** 0.5
    expected = (x.double() @ weight.double().T).to(half)
    torch.testing.assert_close(
        ck.linear(x, weight), expected, atol=1e-4, rtol=torch.finfo(half).eps
    )


def test_unaligned_rows_are_refused(ck):
    x = torch.randn(65, dtype=torch.float16, device="cuda")[1:].view(8, 8)
    with pytest.raises(ValueError, match="rows of x must be 16-byte aligned"):
        ck.linear(x, x.clone())


def test_offsets_past_32_bits(ck, large_gpu):
    x = torch.randn(2**26 + 2, 64, dtype=torch.float16, device="cuda")
    reverse = torch.eye(64, dtype=torch.float16, device="cuda").flip(0)
    assert torch.equal(ck.linear(x, reverse)[-200:], x[-200:].flip(1))
