"""Many workers, and workers that die."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cubinet
from jit.libraries import NUMBERED
from loader.fixtures import waits_for_a_lock
from waiting import wait_until

LOAD = "print(library.load('k').value())"


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_sixteen_workers_share_one_compile(wheels, installed, python, results):
    wheels.source()
    installed.gate.touch()
    workers = [python.start(LOAD) for _ in range(16)]
    wait_until(lambda: all(map(waits_for_a_lock, workers)))
    installed.gate.unlink()
    outputs = [worker.communicate(timeout=120) for worker in workers]
    assert [output for output, _ in outputs] == ["7\n"] * 16
    (line,) = "".join(errors for _, errors in outputs).splitlines()
    assert line == (
        f"cubinet: compiling {wheels.package}.k for sm_80 with CUDA 13.0 "
        "(no provider wheel is installed)"
    )
    assert len(installed.calls("-MD")) == len(results()) == 1


@pytest.mark.parametrize("forked", [False, True])
def test_a_worker_is_killed_in_mid_compile(wheels, installed, python, results, tmp_path, forked):
    wheels.source()
    installed.gate.touch()
    holder = python.start("""
        import threading
        threading.Thread(target=library.load, args=["k"]).start()
        input()
        if not os.fork():
            print("forked")
            sys.stdin.read()
            os._exit(0)
    """)
    (orphan,) = wait_until(lambda: installed.calls("-MD"))
    (scratch,) = (tmp_path / "tmp").iterdir()
    if forked:
        print(file=holder.stdin, flush=True)
        assert holder.stdout.readline() == "forked\n"
    other = python.start(LOAD)
    wait_until(lambda: waits_for_a_lock(other))
    holder.send_signal(signal.SIGKILL)
    wait_until(lambda: len(installed.calls("-MD")) == 2)
    wait_until(lambda: not running(orphan) and not scratch.exists())
    assert not results()
    installed.gate.unlink()
    assert python.finish(other) == "7"
    assert not [*(tmp_path / "tmp").iterdir()]


def test_an_interrupt_stops_the_compilers(wheels, installed, python, tmp_path):
    wheels.source()
    installed.gate.touch()
    worker = python.start(LOAD)
    (compiler,) = wait_until(lambda: installed.calls("-MD"))
    worker.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in worker.communicate(timeout=120)[1]
    wait_until(lambda: not running(compiler))
    assert not [*(tmp_path / "tmp").iterdir()]


def test_a_child_forked_in_mid_compile_gets_the_result(wheels, installed, python):
    wheels.source()
    installed.gate.touch()
    worker = python.start(f"""
        import threading
        threading.Thread(target=library.load, args=["k"]).start()
        input()
        if child := os.fork():
            print("forked")
            sys.exit(os.waitpid(child, 0)[1])
        {LOAD}
        os._exit(0)
    """)
    wait_until(lambda: installed.calls("-MD"))
    print(file=worker.stdin, flush=True)
    assert worker.stdout.readline() == "forked\n"
    installed.gate.unlink()
    assert python.finish(worker) == "7"
    assert len(installed.calls("-MD")) == 1


def test_a_worker_that_ignores_its_children_still_sees_a_failure(wheels, python):
    wheels.source("int broken = ;")
    worker = python.start(f"import signal\nsignal.signal(signal.SIGCHLD, signal.SIG_IGN)\n{LOAD}")
    assert "expected primary-expression" in worker.communicate(timeout=120)[1]


def test_threads_share_one_compile(wheels, caplog):
    wheels.source()
    library = cubinet.Library(wheels.package)
    with ThreadPoolExecutor(8) as pool:
        (module,) = set(pool.map(library.load, ["k"] * 8))
    assert module.value() == 7
    assert len(caplog.records) == 1


def test_waiting_workers_share_a_failure_and_later_ones_try_again(wheels, installed, python):
    wheels.source("int broken = ;")
    installed.gate.touch()
    workers = [python.start(LOAD) for _ in range(3)]
    wait_until(lambda: all(map(waits_for_a_lock, workers)))
    installed.gate.unlink()
    for worker in workers:
        assert "expected primary-expression" in worker.communicate(timeout=120)[1]
    assert len(installed.calls("-MD")) == 1
    assert "CompileError" in python.start(LOAD).communicate(timeout=120)[1]
    assert len(installed.calls("-MD")) == 2


@pytest.mark.parametrize("bound", ["cpus", "memory"])
def test_workers_with_different_variants_share_one_budget(wheels, installed, python, bound):
    wheels.source(NUMBERED, params={"n": [1, 2]})
    if bound == "memory":
        wheels.kernels["k"] = wheels.kernels["k"]._replace(memory_mb=1 << 30)
        wheels.write_index()
    installed.gate.touch()
    jobs = "1" if bound == "cpus" else "8"
    code = "print(library.load('k', n={}).value())"
    workers = [python.start(code.format(n), MAX_JOBS=jobs) for n in (1, 2)]
    wait_until(lambda: len([*Path(os.environ["TMPDIR"]).glob("*/CudaHost-*.said")]) == 2)
    wait_until(lambda: installed.calls("-MD"))
    with pytest.raises(AssertionError):
        wait_until(lambda: len(installed.calls("-MD")) > 1, seconds=1)
    installed.gate.unlink()
    assert list(map(python.finish, workers)) == ["1", "2"]


def test_a_killed_compiler_is_reported_with_its_source(wheels, installed, python):
    wheels.source()
    installed.gate.touch()
    worker = python.start(LOAD)
    os.kill(wait_until(lambda: installed.calls("-MD"))[0], signal.SIGKILL)
    assert "k.cc [host]: g++ was killed" in worker.communicate(timeout=120)[1]
