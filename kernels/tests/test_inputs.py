"""Bad arguments are refused before any launch, so meta tensors stand in for a GPU's."""

import re

import pytest

torch = pytest.importorskip("torch")


def meta(*shape, dtype=torch.float16):
    return torch.empty(shape, dtype=dtype, device="meta")


def ints(*shape):
    return meta(*shape, dtype=torch.int32)


GOOD = {
    "rmsnorm": {"x": meta(4, 8), "weight": meta(8)},
    "add_rmsnorm": {"x": meta(4, 8), "residual": meta(4, 8), "weight": meta(8)},
    "silu_and_mul": {"x": meta(4, 8)},
    "softmax": {"logits": meta(4, 8)},
    "rope_table": {"length": 4, "rotary_dim": 8, "device": "meta"},
    "apply_rope": {
        "q": meta(4, 2, 8),
        "k": meta(4, 1, 8),
        "positions": meta(4).long(),
        "table": meta(16, 8).float(),
    },
    "paged_decode": {
        "q": meta(2, 4, 64),
        "k_cache": meta(3, 16, 2, 64),
        "v_cache": meta(3, 16, 2, 64),
        "page_table": ints(2, 3),
        "seq_lens": ints(2),
    },
    "linear": {"x": meta(4, 8), "weight": meta(3, 8)},
}

BAD = [
    ("rmsnorm", {"x": [1.0]}, "x must be a torch.Tensor, not list"),
    ("rmsnorm", {"x": meta(4, 8).double()}, "or torch.float32, not torch.float64"),
    ("rmsnorm", {"x": torch.empty(4, 8)}, "x is on cpu; move it to a CUDA device"),
    ("rmsnorm", {"x": meta()}, "x must have at least one dimension"),
    ("rmsnorm", {"x": meta(8, 4).T}, "x must be contiguous; pass x.contiguous()"),
    ("rmsnorm", {"weight": meta(8).float()}, "weight must be torch.float16, not torch.float32"),
    ("rmsnorm", {"weight": meta(1, 8)}, "weight must have shape [8], not [1, 8]"),
    ("rmsnorm", {"weight": meta(8).requires_grad_()}, "use torch.no_grad()"),
    ("add_rmsnorm", {"residual": meta(3, 8)}, "residual must have shape [4, 8], not [3, 8]"),
    ("silu_and_mul", {"x": meta(4, 7)}, "must be even, not 7"),
    ("softmax", {"temperature": 0}, "temperature must be positive"),
    ("softmax", {"temperature": float("nan")}, "temperature must be positive"),
    ("rope_table", {"rotary_dim": 7}, "rotary_dim must be positive and even"),
    ("rope_table", {"base": 0}, "base must be positive"),
    ("apply_rope", {"q": meta(4, 16)}, "q must have shape [tokens, heads, head_dim]"),
    ("apply_rope", {"k": meta(4, 1, 16)[..., ::2]}, "k must be contiguous in its last dimension"),
    ("apply_rope", {"positions": ints(4)}, "positions must be torch.int64"),
    ("apply_rope", {"table": meta(16, 10).float()}, "even and at most 8, not 10"),
    ("paged_decode", {"q": meta(2, 4, 96)}, "head_dim must be one of (64, 128, 256), not 96"),
    ("paged_decode", {"q": meta(2, 5, 64)}, "2 heads must divide the 5 heads of q"),
    ("paged_decode", {"v_cache": meta(2, 16, 2, 64)}, "v_cache must have shape [3, 16, 2, 64]"),
    ("paged_decode", {"page_table": ints(1, 3)}, "page_table must have shape [2, max_pages]"),
    ("paged_decode", {"seq_lens": ints(2).long()}, "seq_lens must be torch.int32"),
    ("linear", {"weight": meta(8, 3)}, "weight must have shape [n, 8], not [8, 3]"),
    ("linear", {"x": meta(4, 12), "weight": meta(3, 12)}, "multiple of 8, not 12"),
]


@pytest.mark.parametrize(("name", "change", "message"), BAD, ids=[case[2] for case in BAD])
def test_the_error_names_the_argument(ck, name, change, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        getattr(ck, name)(**GOOD[name] | change)


def test_tensors_must_share_a_device(ck, gpu):
    with pytest.raises(ValueError, match="weight is on meta; move it to cuda:0"):
        ck.rmsnorm(torch.empty(4, 8, dtype=torch.float16, device="cuda"), meta(8))


def test_parameters_pass_where_grad_is_off(ck):
    with torch.no_grad():
        assert ck.rmsnorm(meta(4, 8), torch.nn.Parameter(meta(8))).shape == (4, 8)


@pytest.mark.parametrize("backend", [None, "eager", "aot_eager"])
@pytest.mark.parametrize(
    ("name", "written"),
    [("add_rmsnorm", "x"), ("add_rmsnorm", "residual"), ("apply_rope", "q"), ("apply_rope", "k")],
)
def test_autograd_notices_that_a_saved_tensor_was_overwritten(ck, has_gpu, name, written, backend):
    device = "cuda" if has_gpu else "meta"
    arguments = {key: torch.ones_like(value, device=device) for key, value in GOOD[name].items()}
    loss = (torch.ones_like(arguments[written], requires_grad=True) * arguments[written]).sum()
    torch.compiler.reset()
    function = getattr(ck, name)
    (torch.compile(function, fullgraph=True, backend=backend) if backend else function)(**arguments)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("name", sorted(GOOD.keys() - {"rope_table"}))
def test_only_what_is_written_gets_a_new_version(ck, name):
    arguments = {key: torch.empty_like(value) for key, value in GOOD[name].items()}
    getattr(ck, name)(**arguments)
    written = {"add_rmsnorm": ["x", "residual"], "apply_rope": ["q", "k"]}.get(name, [])
    assert [key for key, value in arguments.items() if value._version] == written


def test_inference_tensors_have_no_version_to_bump(ck):
    with torch.inference_mode():
        assert ck.add_rmsnorm(meta(4, 8), meta(4, 8), meta(8)) is None


@pytest.mark.parametrize("shape", [(3, 0), (5, 0, 7), (0, 3, 1), (2, 3, 0)], ids=str)
def test_empty_tensors_count_as_aligned(ck, shape):
    from cubinet_kernels._inputs import check_aligned

    check_aligned("x", torch.empty_strided(shape, [1] * len(shape), dtype=torch.float16))
    with pytest.raises(ValueError, match="16-byte aligned"):
        check_aligned("x", torch.empty([size or 3 for size in shape], dtype=torch.float16))


def test_the_package_imports_none_of_its_extras(new_process):
    script = (
        "import sys, cubinet_kernels; print({'torch', 'tvm_ffi', 'cuda.core'} & {*sys.modules})"
    )
    assert new_process(script) == "set()"
