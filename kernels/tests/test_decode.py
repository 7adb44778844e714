import gc
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("gpu")


def problem(lengths, heads=8, kv_heads=2, head_dim=128, page_size=16, dtype=torch.float16):
    """Shuffled pages, with NaN in every slot and -1 in every entry that must not be read."""
    width = -(-max(lengths, default=0) // page_size)
    pages = len(lengths) * width
    table = torch.randperm(pages, dtype=torch.int32, device="cuda").view(len(lengths), width)
    seq_lens = torch.tensor(lengths, dtype=torch.int32, device="cuda")
    unused = torch.arange(width * page_size, device="cuda") >= seq_lens[:, None]
    unused = unused.view(len(lengths), width, page_size)
    cache = torch.randn(pages, 2, page_size, kv_heads, head_dim, dtype=dtype, device="cuda")
    cache[table] = cache[table].masked_fill(unused[:, :, None, :, None, None], torch.nan)
    table[unused[:, :, 0]] = -1
    q = torch.randn(len(lengths), heads + 1, head_dim, dtype=dtype, device="cuda")[:, 1:]
    return [q, cache[:, 0], cache[:, 1], table, seq_lens]


def assert_attention(out, q, k_cache, v_cache, table, seq_lens, scale=None):
    expected = torch.empty_like(q)
    for i, length in enumerate(seq_lens.tolist()):
        k, v = (
            cache[table[i]].flatten(0, 1)[:length].repeat_interleave(len(q[i]) // cache.shape[2], 1)
            for cache in (k_cache, v_cache)
        )
        scores = torch.einsum("hd,thd->ht", q[i].double(), k.double())
        weights = (scores * (scale or q.shape[2] ** -0.5)).softmax(-1)
        expected[i] = torch.einsum("ht,thd->hd", weights, v.double())
    torch.testing.assert_close(out, expected)


def captured_soon(plans):
    """The driver reports the end of a graph from a thread of its own."""
    gc.collect()
    torch.cuda.synchronize()
    for _ in range(1000):
        if not plans.captured():
            break
        time.sleep(0.01)
    return plans.captured()


@pytest.mark.parametrize("head_dim", [64, 128])
@pytest.mark.parametrize(("heads", "kv_heads"), [(4, 4), (32, 8), (14, 2), (2, 1)])
@pytest.mark.parametrize("lengths", [[1, 0, 17, 100], [3000, 0, 1, 513]], ids=["whole", "split"])
def test_paged_decode(ck, half, head_dim, heads, kv_heads, lengths):
    arguments = problem(lengths, heads, kv_heads, head_dim, dtype=half)
    assert_attention(ck.paged_decode(*arguments), *arguments)


def test_a_variant_that_is_left_to_the_jit(ck):
    arguments = problem([700, 33], head_dim=256, dtype=torch.bfloat16)
    assert_attention(ck.paged_decode(*arguments), *arguments)


@pytest.mark.parametrize("page_size", [1, 5, 256])
def test_head_major_caches_and_a_scale(ck, page_size):
    q, k, v, *rest = problem([600, 41], page_size=page_size)
    k = k.transpose(1, 2).contiguous().transpose(1, 2)
    assert_attention(ck.paged_decode(q, k, v, *rest, scale=0.3), q, k, v, *rest, scale=0.3)


@pytest.mark.parametrize("lengths", [[], [0, 0]], ids=str)
def test_empty_batches_and_caches(ck, lengths):
    arguments = problem(lengths)
    assert torch.equal(ck.paged_decode(*arguments), torch.zeros_like(arguments[0]))


@pytest.mark.parametrize("length", [32, 1024], ids=["whole", "split"])
def test_bad_pages_and_lengths_give_nan_for_their_sequence_alone(ck, length):
    q, k, v, table, seq_lens = problem([length] * 5)
    table[0, 1], table[1, 0], seq_lens[2], seq_lens[3] = len(k), -1, length + 1, -1
    out = ck.paged_decode(q, k, v, table, seq_lens)
    assert out[:4].isnan().all()
    assert_attention(out[4:], q[4:], k, v, table[4:], seq_lens[4:])


def test_unaligned_rows_are_refused(ck):
    q, *rest = problem([16])
    with pytest.raises(ValueError, match="rows of q must be 16-byte aligned"):
        ck.paged_decode(q.new_zeros(1, 8, 129)[..., :128], *rest)


def test_offsets_past_32_bits(ck, large_gpu):
    q, _, _, table, seq_lens = problem([300, 40])
    cache = torch.randn(2**20 + 64, 16, 2, 128, dtype=torch.float16, device="cuda")
    arguments = q, cache, cache, table + 2**20, seq_lens
    assert_attention(ck.paged_decode(*arguments), *arguments)


@pytest.mark.parametrize("streams", [1, 4])
def test_concurrent_threads_never_share_a_workspace(ck, streams):
    problems = [problem([2000, 900 + i]) for i in range(4)]
    pool = [torch.cuda.Stream() for _ in range(streams)]
    torch.cuda.synchronize()

    def work(i):
        with torch.cuda.stream(pool[i % streams]):
            return torch.stack([ck.paged_decode(*problems[i]) for _ in range(300)])

    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(work, range(4)))
    torch.cuda.synchronize()
    for outs, arguments in zip(results, problems, strict=True):
        assert_attention(outs[0], *arguments)
        assert (outs == outs[0]).all()


def test_a_graph_keeps_its_workspace_through_eviction_and_frees_it_at_its_end(ck):
    plans = ck.decode_plans
    arguments = problem([2000, 700])
    ck.paged_decode(*arguments)
    assert captured_soon(plans) == 0

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        ck.paged_decode(*arguments)
        out = ck.paged_decode(*arguments)
    for heads in range(1, 3 * plans.capacity):
        ck.paged_decode(*problem([1000], heads, 1))
    assert len(plans) == plans.capacity
    plans.clear()

    # A graph in the same pool would be given the workspace, had it been freed.
    neighbour = torch.cuda.CUDAGraph()
    with torch.cuda.graph(neighbour, pool=graph.pool()):
        canaries = [torch.ones(2**12, device="cuda") for _ in range(256)]
    neighbour.replay()
    arguments[-1].copy_(torch.tensor([1234, 5]))
    graph.replay()
    assert_attention(out, *arguments)
    assert torch.stack(canaries).eq(1).all()
    assert plans.captured() == 1

    held = torch.cuda.memory_allocated()
    del graph
    assert captured_soon(plans) == 0
    assert torch.cuda.memory_allocated() < held


def test_100_000_calls_load_one_variant_and_fill_the_plan_cache_to_its_bound(new_process):
    printed = new_process("""
        import random, torch, cubinet_kernels as ck

        random.seed(0)
        q = torch.randn(256, 16, 128, dtype=torch.float16, device="cuda")
        cache = torch.randn(64, 16, 1, 128, dtype=torch.float16, device="cuda")
        table = torch.randint(64, (256, 64), dtype=torch.int32, device="cuda")
        lengths = torch.randint(1024, (256,), dtype=torch.int32, device="cuda")
        for call in range(100_000):
            batch, heads = random.randint(1, 256), call // 1000 % 16 + 1
            ck.paged_decode(q[:batch, :heads], cache, cache, table[:batch], lengths[:batch])
        torch.cuda.synchronize()

        variants = [
            name for name in torch._C._dispatch_get_all_op_names()
            if name.endswith("::paged_decode") and not name.startswith("cubinet_kernels::")
        ]
        print(len(variants), len(ck.decode_plans), ck.decode_plans.capacity)
        assert torch.cuda.max_memory_allocated() < 64 * 2**20
    """)
    assert printed == "1 8 8"
