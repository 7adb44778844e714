"""The plan cache against the real driver. kernels/test_decode.py tests it inside a kernel."""

import gc
import time
import weakref

import torch

import cubinet


def test_each_graph_owns_its_plan_until_it_is_destroyed(scaler, launching, device):
    plans, double, made = cubinet.PlanCache(capacity=1), scaler("c", 2), []

    def create(size):
        plan = torch.zeros(size, device=device)
        made.append(weakref.ref(plan))
        return plan

    def quadruple(x):
        out = torch.empty_like(x)
        stream = torch.cuda.current_stream().cuda_stream if device == "cuda" else 0
        with plans.borrow("key", create, device=0, stream=stream, size=len(x)) as workspace:
            double(workspace, x)
            double(out, workspace)
        return out

    x = torch.randn(4096, device=device)
    with launching():
        assert torch.equal(quadruple(x), x * 4)

    graphs, outs = [torch.cuda.CUDAGraph() for _ in range(2)], []
    for index in range(2):
        with torch.cuda.graph(graphs[index]):
            outs.append(quadruple(quadruple(x)))
    assert (len(made), len(plans), plans.captured()) == (3, 1, 2)
    plans.clear()

    for alive in (2, 1):
        x.normal_()
        for index in range(alive):
            graphs[index].replay()
            assert torch.equal(outs[index], x * 16)
        assert [plan() is not None for plan in made] == [False, True, alive == 2]
        graphs.pop()
        gc.collect()
        torch.cuda.synchronize()
        # The driver reports the end of a graph from a thread of its own.
        patience = time.monotonic() + 10
        while plans.captured() == alive and time.monotonic() < patience:
            time.sleep(0.01)
        assert plans.captured() == alive - 1
