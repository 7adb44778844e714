"""Cgroup trees as Docker, Kubernetes and systemd lay them out."""

import os

import pytest

from cubinet import budget
from cubinet.bazel import memory_log

MB = 1 << 20
NO_LIMIT = "9223372036854771712"


@pytest.fixture
def process(tmp_path, monkeypatch):
    monkeypatch.delenv("MAX_JOBS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))

    def lay_out(cgroup, mounts, files):
        point = f"{tmp_path}/sys\\040fs"
        lines = [
            f"30 20 0:26 {root} {point}/{at} rw shared:1 - {kind}" for root, at, kind in mounts
        ]
        (tmp_path / "mountinfo").write_text("\n".join(["1 0 8:1 / / rw - ext4 /dev/a rw", *lines]))
        (tmp_path / "cgroup").write_text(cgroup)
        for name, text in files.items():
            path = tmp_path / "sys fs" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
        return tmp_path

    return lay_out


def test_version_2_with_the_limit_on_an_ancestor(process):
    files = {
        "pod/job/memory.max": "max",
        "pod/job/cpu.max": "max 100000",
        "pod/memory.max": 900 * MB,
        "pod/memory.current": 700 * MB,
        "pod/memory.stat": f"anon 1\ninactive_file {200 * MB}",
        "pod/cpu.max": "250000 100000",
        "other/memory.max": MB,
    }
    job = process("0::/pod/job\n", [("/", "", "cgroup2 cgroup2 rw")], files)
    assert (budget.memory_bytes(job), budget.cpus(job)) == (900 * MB, 3)
    assert " used_mb=500 limit_mb=900 " in memory_log.sample(job)


@pytest.mark.parametrize(("root", "folder"), [("/", "docker/1/"), ("/docker/1", "")])
def test_version_1_on_the_host_and_in_a_container(process, root, folder):
    mounts = [
        (root, "memory", "cgroup cgroup rw,memory"),
        (root, "cpu", "cgroup cgroup rw,cpu,cpuacct"),
        ("/", "unified", "cgroup2 cgroup2 rw"),
    ]
    files = {
        f"memory/{folder}memory.limit_in_bytes": 512 * MB,
        f"cpu/{folder}cpu.cfs_quota_us": 50000,
        f"cpu/{folder}cpu.cfs_period_us": 100000,
    }
    job = process("5:cpuset:/x\n4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n0::/\n", mounts, files)
    assert (budget.memory_bytes(job), budget.cpus(job)) == (512 * MB, 1)


def test_without_limits_the_machine_counts(process, tmp_path):
    files = {"memory.limit_in_bytes": NO_LIMIT, "cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 1000}
    job = process("1:cpu,memory:/\n", [("/", "", "cgroup cgroup rw,cpu,memory")], files)
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for folder in (job, tmp_path / "no proc"):
        assert (budget.memory_bytes(folder), budget.cpus(folder)) == (machine, 64)


@pytest.mark.parametrize("text", ["7", " 7\r\n", '"7"', "007"])
def test_max_jobs(monkeypatch, text):
    monkeypatch.setenv("MAX_JOBS", text)
    assert budget.cpus() == 7
