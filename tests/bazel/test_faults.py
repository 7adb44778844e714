"""A cache that misbehaves costs a warning and a local compile, and the wheels are right."""

import re

import pytest

from bazel.servers import free_ports

DROPPED = r"warning: dropped \d+ damaged file"
FULL = pytest.mark.full
LOSSES = [pytest.param("evicted", marks=FULL), "wrong bytes"]
SOME = ["http", pytest.param("grpc", marks=FULL), pytest.param("s3", marks=FULL)]


@pytest.fixture
def survives(runner, expected):
    def check(*arguments, warning="warning|remote cache error"):
        build = runner.build_wheels(*arguments)
        said = re.search(warning or "warning", build.output, re.IGNORECASE)
        assert bool(said) == bool(warning), build.output
        assert runner.wheel_bytes() == expected
        assert runner.leaks() == []
        return build

    return check


@pytest.mark.parametrize("cache", SOME, indirect=True)
def test_down(cache, runner, survives):
    (closed,) = map(str, free_ports(1))
    runner.env |= {k: v.replace(str(cache.proxy.port), closed) for k, v in cache.writer.items()}
    assert survives(warning="building without it").local


@FULL
def test_too_slow(cache, runner, survives):
    cache.proxy.delay = 30
    runner.env |= {**cache.writer, "CUBINET_REMOTE_TIMEOUT": "1"}
    assert survives(warning="gave no answer in 1 s").local


@FULL
def test_slow_but_usable(cache, runner, expected):
    cache.proxy.delay = 0.1
    runner.env |= cache.writer
    assert runner.build_wheels().missed == set()
    assert runner.wheel_bytes() == expected


@pytest.mark.parametrize("cache", SOME, indirect=True)
def test_falls_silent_during_the_build(cache, runner, survives):
    cache.proxy.fail_soon("silent")
    runner.env |= {**cache.writer, "CUBINET_REMOTE_TIMEOUT": "1"}
    assert survives(warning="stopped answering").local


@FULL
def test_goes_away_during_the_build(cache, runner, survives):
    cache.proxy.fail_soon("gone")
    runner.env |= cache.writer
    assert survives().local


@pytest.mark.parametrize("cache", SOME, indirect=True)
def test_refuses_writes(cache, runner, survives):
    before = cache.contents()
    runner.env |= cache.refused_writer
    assert survives("--noremote_accept_cached").local
    assert {status for _, _, status, _ in cache.writes()} == {"403"}
    assert cache.contents() == before


@pytest.mark.parametrize("cache", SOME, indirect=True)
@pytest.mark.parametrize("fault", LOSSES)
def test_loses_blobs_that_the_build_counts_on(cache, fault, runner, survives):
    runner.env |= {**cache.writer, "CUBINET_REMOTE_READ_ONLY": "1"}
    build = runner.build_wheels("--remote_download_minimal", target="//lib:k")
    assert build.missed == set()
    blobs = {p: data for p, data in cache.contents().items() if data[:4] in (b"\x7fELF", b"PK\3\4")}
    assert len(blobs) >= 6
    try:
        for path, data in blobs.items():
            cache.put(path, None if fault == "evicted" else data[:-1] + bytes([data[-1] ^ 1]))
        assert "CudaLink" in survives().missed
    finally:
        for path, data in blobs.items():
            cache.put(path, data)


@pytest.mark.parametrize("fault", LOSSES)
def test_a_damaged_disk_cache(fault, warm, survives):
    for path in warm.disk.glob("cas/*/*"):
        if (data := path.read_bytes())[:4] in (b"\x7fELF", b"PK\3\4"):
            path.unlink()
            if fault == "wrong bytes":
                path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    # A file that is gone is an ordinary miss, and no reason to warn.
    assert survives(warning=DROPPED if fault == "wrong bytes" else None).local
    warm.bazel("clean")
    again = warm.build_wheels("--remote_download_outputs=all")
    assert not again.local and "damaged" not in again.output


@FULL
def test_a_disk_cache_in_which_every_file_is_damaged(warm, survives):
    for path in warm.disk.glob("*/??/*"):
        data = path.read_bytes()
        path.unlink()
        path.write_bytes(data[: len(data) // 2])
    # The list of a folder's files is in no output, so only the second build stores it again.
    for warning in (DROPPED, None):
        survives(warning=warning)
        warm.bazel("clean")
    assert not warm.build_wheels().local


@FULL
def test_a_bucket_that_is_busy_once_during_the_build(filled, runner, expected):
    cache = filled("s3")
    runner.reset(cache.writer)
    cache.proxy.busy_at = 5
    try:
        assert runner.build_wheels().missed == set()
        assert cache.proxy.busy_at < 0
    finally:
        cache.proxy.heal()
    assert runner.wheel_bytes() == expected
