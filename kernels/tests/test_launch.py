"""What every kernel must do, whatever its binding: streams, threads, graphs and tracing."""

from concurrent.futures import ThreadPoolExecutor

import pytest

torch = pytest.importorskip("torch")

NAMES = [
    "rmsnorm",
    "add_rmsnorm",
    "silu_and_mul",
    "softmax",
    "apply_rope",
    "paged_decode",
    "linear",
]


def step_of(ck, name, device):
    """A function of one [batch, 512] tensor, with torch's own work before and after the kernel."""
    weight = torch.randn(512, 512, dtype=torch.float16, device=device)
    cache = torch.randn(32, 16, 2, 64, dtype=torch.float16, device=device)
    pages = torch.arange(32, dtype=torch.int32, device=device)
    table = ck.rope_table(64, 64, device=device)

    def step(x):
        x, batch = x * 2, len(x)
        heads = x.view(batch, 8, 64)
        if name == "rmsnorm":
            x = ck.rmsnorm(x, weight[0])
        elif name == "add_rmsnorm":
            residual = -2 * x
            ck.add_rmsnorm(x, residual, weight[0])
            x = torch.cat([x, residual])
        elif name == "apply_rope":
            ck.apply_rope(heads[:, :4], heads[:, 4:6], torch.arange(batch, device=device), table)
        elif name == "paged_decode":
            lengths = pages.new_full((batch,), 500)
            x = ck.paged_decode(heads, cache, cache, pages.repeat(batch, 1), lengths)
        elif name == "linear":
            x = ck.linear(x, weight)
        else:
            x = getattr(ck, name)(x)
        return -x

    return step


def batch_of(size, device="cuda"):
    return torch.randn(size, 512, dtype=torch.float16, device=device)


@pytest.fixture(params=NAMES)
def name(request):
    torch.compiler.reset()
    return request.param


@pytest.fixture
def step(request, ck, name):
    request.getfixturevalue("hopper" if name == "linear" else "gpu")
    return step_of(ck, name, "cuda")


def test_tracing_needs_no_gpu(ck, name):
    traced = []

    def backend(graph, inputs):
        traced.extend(str(node.target) for node in graph.graph.nodes)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    step = step_of(ck, name, "meta")
    compiled = torch.compile(step, fullgraph=True, dynamic=True, backend=backend)
    compiled(batch_of(3, "meta"))
    assert any(target.endswith(f".{name}.default") for target in traced)
    with torch.compiler.set_stance("fail_on_recompile"):
        x = batch_of(5, "meta")
        assert compiled(x).shape == step(x).shape


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_torch_compile(step, mode):
    compiled = torch.compile(step, fullgraph=True, mode=mode)
    for size in (3, 3, 3, 5, 5, 5):
        x = batch_of(size)
        assert torch.equal(compiled(x), step(x))


def test_torch_compile_keeps_the_layouts_that_were_checked(ck, gpu):
    def step(x):
        # Left to itself, Inductor would keep this transposed, and pad its long odd rows.
        x = (x.T * 2).contiguous()
        residual = -2 * x
        ck.add_rmsnorm(x, residual, x[0].clone())
        return -ck.softmax(ck.silu_and_mul(ck.rmsnorm(residual, x[1]) * 2) * 2)

    x = torch.randn(4102, 300, device="cuda")
    assert torch.equal(torch.compile(step, fullgraph=True)(x), step(x))


def test_work_goes_to_the_current_stream(step):
    x, late = batch_of(4), batch_of(4)
    expected = step(x)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        step(late)
        # A kernel on any other stream would run before its input is there.
        torch.cuda._sleep(50_000_000)
        out = step(late.copy_(x))
    torch.cuda.synchronize()
    assert torch.equal(out, expected)


def test_a_new_thread(step):
    x = batch_of(4)
    expected = step(x)
    with ThreadPoolExecutor(1) as thread:
        assert torch.equal(thread.submit(step, x).result(), expected)


def test_work_goes_to_the_device_of_the_tensors(ck, name, step):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    step, x = step_of(ck, name, "cuda:1"), batch_of(4, "cuda:1")
    with torch.cuda.device(1):
        expected = step(x)
    assert torch.equal(step(x), expected)
    assert torch.cuda.current_device() == 0


def test_graph_replay(step):
    x, graph = batch_of(4), torch.cuda.CUDAGraph()
    step(x)
    with torch.cuda.graph(graph):
        out = step(x)
    x.normal_()
    graph.replay()
    assert torch.equal(out, step(x))


def test_first_loads_during_graph_capture(gpu, new_process):
    hopper = torch.cuda.get_device_capability() == (9, 0)
    names = [name for name in NAMES if hopper or name != "linear"]
    printed = new_process(f"""
        import runpy, torch, cubinet_kernels as ck

        tests = runpy.run_path({__file__!r})
        for name in {names}:
            step, x = tests["step_of"](ck, name, "cuda"), tests["batch_of"](4)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                out = step(x)
            x.normal_()
            graph.replay()
            if torch.equal(out, step(x)):
                print(name)
    """)
    assert printed.split() == names
