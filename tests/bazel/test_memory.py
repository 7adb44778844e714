"""The budget, as seen in which compiles really overlap."""

import json
import os
import re
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from bazel.servers import installed
from cubinet import budget
from waiting import wait_until

SOURCE = """
    template <int N> __device__ float chain(float x) { return __sinf(chain<N - 1>(x)) + N; }
    template <> __device__ float chain<0>(float x) { return x; }
    extern "C" __global__ void kernel(float* p) { *p = chain<100>(*p); }
"""


def compiles(runner):
    """The processes in each sandbox of this runner's steps."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            cwd = (folder / "cwd").readlink()
            if cwd.is_relative_to(runner.scratch) and (cwd / "_cubinet/work").is_dir():
                found.setdefault(cwd, []).append(folder)
    return found


def start(runner, attributes, *flags):
    rule = f'cuda_cubins(name = "m", src = "m.cu", {attributes})'
    runner.write({"BUILD.bazel": rule, "m.cu": SOURCE}, "m")
    prefix = f"--symlink_prefix={runner.scratch}/bazel-"
    return runner.start("build", "//m", "--cuda_archs=8.0;8.6;8.9;9.0", prefix, *flags)


def most_at_once(runner, attributes, *flags):
    with start(runner, attributes, *flags) as build:
        counts = [0]
        wait_until(lambda: counts.append(len(compiles(runner))) or build.poll() is not None, 120)
        assert build.returncode == 0, build.stdout.read()
    return max(counts)


def test_max_jobs_sets_the_number_of_compiles(warm):
    warm.env["MAX_JOBS"] = "3"
    assert most_at_once(warm, "memory_mb = 100") == 3


@pytest.mark.full
def test_max_jobs_holds_when_more_jobs_wait_for_a_cache(warm):
    warm.env["MAX_JOBS"] = "1"
    assert most_at_once(warm, "memory_mb = 100", "--jobs=32") == 1


def test_heavy_kernels_take_turns_even_past_the_whole_budget(warm):
    warm.env["MAX_JOBS"] = "4"
    assert most_at_once(warm, f"memory_mb = {budget.memory_bytes() >> 20}") == 1


def test_a_container_limit_means_fewer_jobs(warm, tmp_path):
    # Only the launcher sees this limit: Bazel's server runs already.
    (tmp_path / "memory.max").write_text(f"{3000 << 20}\n")
    cgroup = next(budget.cgroups("memory"))
    warm.prefix = [installed("bubblewrap") / "bin/bwrap", "--dev-bind", "/", "/"]
    warm.prefix += ["--ro-bind", tmp_path, cgroup]
    warm.env["MAX_JOBS"] = "4"
    assert most_at_once(warm, "memory_mb = 900") == 2


def test_a_killed_compiler_is_named_with_its_source_and_gencode(warm):
    def kill_cicc():
        for process in (process for group in compiles(warm).values() for process in group):
            with suppress(OSError):
                if (process / "comm").read_text() == "cicc\n":
                    command = (process / "cmdline").read_text()
                    if found := re.search(r"\0compute_(\d+)\0", command):
                        os.kill(int(process.name), signal.SIGKILL)
                        return found[1]
        assert build.poll() is None, build.stdout.read()

    with start(warm, "") as build:
        gencode = wait_until(kill_cicc, 120)
        output, _ = build.communicate()
    assert build.returncode == 1
    assert re.search(rf"m/m\.cu \[\w+_{gencode}\]: cicc was killed.*memory.*MAX_JOBS", output), (
        output
    )


def test_peak_memory_is_recorded_and_threads_are_ignored(warm):
    copts = 'copts = ["--threads", "8", "-t0"]'
    assert most_at_once(warm, copts, "--cuda_archs=8.0", "--output_groups=+records") == 1
    records = [json.loads(path.read_text()) for path in warm.bin.glob("m/**/*.record")]
    peaks = [record["usage"]["peak_bytes"] for record in records]
    assert len(peaks) == 2 and all(5 << 20 < peak < 1 << 30 for peak in peaks)


def test_the_memory_log_outlives_a_killed_launcher(warm, tmp_path):
    log = tmp_path / "new folder" / "memory.log"
    warm.env["CUBINET_MEMORY_LOG"] = str(log)
    warm.write({"BUILD": 'genrule(name = "s", outs = ["o"], cmd = "sleep 600")'}, "s")
    with warm.start("build", "//s") as build:
        wait_until(lambda: log.exists() and log.read_text().count("\n") >= 2, 120)
        build.kill()
    for line in log.read_text().splitlines():
        match = re.fullmatch(
            r"cubinet-memory/1 \S+Z used_mb=(\d+) limit_mb=(\d+) largest_mb=\S+", line
        )
        assert 0 < int(match[1]) < int(match[2]) == budget.memory_bytes() >> 20


@pytest.mark.parametrize("value", ["0", "-1", "many", "2.5", "4 8", "²", "9" * 5000])
def test_a_bad_max_jobs_is_refused(first, value):
    first.env = {**first.base, "MAX_JOBS": value}
    done = first.bazel("build", "//lib:wheels")
    assert done.returncode == 2
    assert done.stdout.startswith("cubinet: MAX_JOBS is") and "whole number" in done.stdout
