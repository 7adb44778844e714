"""The plan cache's logic. kernels/tests/test_decode.py runs it against the real driver."""

import ctypes
import gc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from cubinet import CubinetError, InputError, PlanCache
from cubinet.plans import capture

STREAM = 0x1000
CAPTURE_IDS = count(1)


class Plan:
    def __init__(self, size):
        self.size = size


class Driver:
    """The part of libcuda that tracks captures. A graph's handle is its capture's id."""

    def __init__(self):
        self.captures = {}
        self.objects = []
        self.retained = {}
        self.status = 1

    def begin(self, *streams):
        graph = next(CAPTURE_IDS)
        self.captures = dict.fromkeys(streams, graph)
        return graph

    def end(self):
        self.captures = {}

    def destroy(self, graph):
        for destructor, argument in self.retained.pop(graph):
            ctypes.CFUNCTYPE(None, ctypes.c_void_p)(destructor)(argument)

    def cuStreamGetCaptureInfo_v2(self, stream, status, capture_id, graph, *_):
        if stream.value in self.captures:
            status._obj.value = self.status
            capture_id._obj.value = graph._obj.value = self.captures[stream.value]
        return 400 if stream.value == 0xBAD else 0

    def cuUserObjectCreate(self, token, argument, destructor, *_):
        self.objects.append((destructor.value, argument.value))
        token._obj.value = len(self.objects)

    def cuGraphRetainUserObject(self, graph, token, *_):
        self.retained.setdefault(graph.value, []).append(self.objects[token.value - 1])

    def cuGetErrorString(self, status, text):
        text._obj.value = b"invalid resource handle"


@pytest.fixture(autouse=True)
def driver(monkeypatch):
    fake = Driver()
    monkeypatch.setattr(capture, "_driver", lambda: fake)
    yield fake
    for graph in list(fake.retained):
        fake.destroy(graph)
    PlanCache().clear()


def use(cache, key="key", device=0, stream=STREAM, size=0):
    """A weak reference, which shows when the cache lets go."""
    with cache.borrow(key, Plan, device=device, stream=stream, size=size) as plan:
        return weakref.ref(plan)


def test_eager_calls_share_a_plan_until_one_needs_a_larger():
    cache = PlanCache()
    small = use(cache, size=4)
    assert use(cache, size=3)() is small()
    large = use(cache, size=5)
    assert (small(), large().size, len(cache)) == (None, 5, 1)


@pytest.mark.parametrize("other", [{"key": "other"}, {"device": 1}, {"stream": 0}], ids=str)
def test_keys_devices_and_streams_have_their_own_plans(other):
    cache = PlanCache()
    assert use(cache)() is not use(cache, **other)()


@pytest.mark.parametrize(("stream", "plans"), [(STREAM, 1), (2, 2)])
def test_threads_share_a_stream_unless_it_is_the_per_thread_one(stream, plans):
    cache = PlanCache()
    use(cache, stream=stream)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(use, cache, stream=stream).result()
    assert len(cache) == plans


def test_the_least_recently_used_plan_goes_first():
    cache = PlanCache(2)
    a, b, _, c = (use(cache, key) for key in "abac")
    assert [plan() is not None for plan in (a, b, c)] == [True, False, True]


def test_100_000_calls_with_changing_sizes_stay_at_the_bound():
    cache, alive = PlanCache(8), weakref.WeakSet()
    for call in range(100_000):
        alive.add(use(cache, key=call // 100 % 13, stream=0, size=call * 7919 % 512)())
    assert len(cache) == len(alive) == 8


def test_a_lent_plan_is_not_lent_again():
    cache, together = PlanCache(1), threading.Barrier(8)
    use(cache)

    def work(_):
        with cache.borrow("key", Plan, device=0, stream=STREAM) as plan:
            together.wait(timeout=30)
            return plan

    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(work, range(8)))) == 8
    assert len(cache) == 1


def test_a_plan_is_dropped_after_an_exception():
    cache = PlanCache()
    use(cache)
    with pytest.raises(KeyError), cache.borrow("key", Plan, device=0, stream=STREAM):
        raise KeyError
    assert len(cache) == 0


def test_a_finalizer_may_use_the_cache():
    cache, seen = PlanCache(1), []
    weakref.finalize(use(cache, "a")(), lambda: seen.append(len(cache)))
    weakref.finalize(use(cache, "b")(), lambda: seen.append(len(cache)))
    cache.clear()
    assert seen == [1, 0]


def test_a_graph_shares_plans_with_no_eager_call_graph_stream_or_cache(driver):
    cache, other = PlanCache(), PlanCache()
    plans = [use(cache)]
    for _ in range(2):
        driver.begin(STREAM, STREAM + 1)
        plans += [use(cache), use(cache, stream=STREAM + 1), use(other)]
        assert use(cache)() is plans[-3]()
    assert len({plan() for plan in plans} - {None}) == 7
    assert (len(cache), cache.captured(), other.captured()) == (1, 4, 2)


def test_a_graphs_plans_live_exactly_as_long_as_it_does(driver):
    cache = PlanCache(1)
    graph = driver.begin(STREAM)
    plans = [use(cache, size=1), use(cache, size=2), use(cache, "a"), use(cache, "b")]
    driver.end()
    for key in range(10):
        use(cache, key)
    cache.clear()
    del cache
    gc.collect()
    assert None not in [plan() for plan in plans]
    driver.destroy(graph)
    use(PlanCache())
    assert [plan() for plan in plans] == [None] * 4


def test_hits_alone_release_dead_graphs(driver):
    cache, plans = PlanCache(), {}
    use(cache)
    for _ in range(3):
        graph = driver.begin(STREAM)
        plans[graph] = use(cache)
    driver.end()
    driver.destroy(graph)
    for _ in range(3):
        use(cache)
    assert [plan() is None for plan in plans.values()] == [False, False, True]


def test_errors_name_their_cause(driver):
    with pytest.raises(InputError, match="capacity must be an integer from 1, not 0"):
        PlanCache(0)
    with pytest.raises(InputError, match="stream must be an integer handle"):
        use(PlanCache(), stream=None)
    with pytest.raises(CubinetError, match="invalid resource handle"):
        use(PlanCache(), stream=0xBAD)
    driver.begin(STREAM)
    driver.status = 2
    with pytest.raises(CubinetError, match="end the capture"):
        use(PlanCache())


def test_it_needs_no_torch():
    script = """if True:
        import sys, cubinet
        with cubinet.PlanCache().borrow("key", bytearray, device=0, stream=0):
            print("torch" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
