import os
import time
import uuid

import pytest

from cubinet import settings
from cubinet.bazel import disk_cache
from cubinet.core.errors import InputError

DAY = 24 * 3600


def add(folder, name, days, size=100):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(size))
    age(path, days)
    return path


def age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)


def test_the_least_recently_used_go_first(tmp_path):
    paths = [add(tmp_path, f"cas/00/{n:064x}", days=n) for n in range(5)]
    disk_cache.trim(tmp_path, 300)
    assert [path.exists() for path in paths] == [True, True, True, False, False]


def test_only_bazels_files_are_dropped(tmp_path):
    kept = ["notes.txt", "cas/00/mine", "tmp/mine", f"data/00/{0:064x}"]
    kept = [add(tmp_path, name, 30) for name in kept] + [add(tmp_path, f"tmp/{uuid.uuid4()}", 0)]
    add(tmp_path, f"ac/00/{0:064x}", 30)
    add(tmp_path, f"tmp/{uuid.uuid4()}", 2)
    disk_cache.trim(tmp_path, 1)
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(kept)


@pytest.mark.parametrize("text", ["1.5G", "1610612.736 kB", "1.5gib", " 1536M ", "'1536m'"])
def test_sizes(monkeypatch, text):
    monkeypatch.setenv("CUBINET_DISK_CACHE_SIZE", text)
    assert settings.disk_cache_bytes() == 1536 << 20


@pytest.mark.parametrize("text", ["20", "20000", "9999999T", "0G", "-1G", "1,5G", "big"])
def test_bad_sizes(monkeypatch, text):
    monkeypatch.setenv("CUBINET_DISK_CACHE_SIZE", text)
    with pytest.raises(InputError, match="such as 20G"):
        settings.disk_cache_bytes()


def test_a_hit_refreshes_an_entry_and_a_week_unused_drops_it(warm, expected):
    (warm.disk / "cubinet-next-trim").unlink()
    entries = list(warm.disk.glob("*/??/*"))
    for path in entries:
        age(path, 8)
    unused = [add(warm.disk, f"cas/00/{days:064x}", days) for days in (6, 8)]
    build = warm.build_wheels()
    assert build.disk_hits and not build.local
    assert warm.wheel_bytes() == expected
    assert [path.exists() for path in unused] == [True, False]
    warm.bazel("clean")
    assert not warm.build_wheels().local


@pytest.mark.full
def test_two_jobs_share_a_volume_that_is_trimmed_under_them(runner, elsewhere, expected):
    for job in (runner, elsewhere):
        job.env |= {"CUBINET_DISK_CACHE": str(runner.disk), "CUBINET_DISK_CACHE_SIZE": "500K"}
    words = ("build", "//lib:wheels", "--cuda_archs=8.0")
    jobs = [
        job.start(*words, f"--symlink_prefix={job.scratch}/bazel-") for job in (runner, elsewhere)
    ]
    while any(job.poll() is None for job in jobs):
        disk_cache.trim(runner.disk, 500 << 10)
        time.sleep(0.3)
    outputs = [job.communicate()[0] for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0], outputs
    assert runner.wheel_bytes() == elsewhere.wheel_bytes() == expected


def test_a_build_ends_by_bounding_the_cache(warm):
    (warm.disk / "cubinet-next-trim").unlink()
    warm.env["CUBINET_DISK_CACHE_SIZE"] = "500K"
    warm.build_wheels()
    assert 0 < sum(path.stat().st_size for path in warm.disk.glob("*/??/*")) <= 500 << 10
