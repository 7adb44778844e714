"""What one runner builds, the others get."""

import zipfile
from contextlib import closing

import pytest

from bazel.runner import holds_secret
from bazel.servers import SECRET, Grpc, Http


def test_cold_builds_in_two_places_give_the_same_bytes(elsewhere, expected):
    build = elsewhere.reset().build_wheels()
    assert build.local and not build.disk_hits
    assert elsewhere.wheel_bytes() == expected


def test_a_fork_elsewhere_executes_nothing_and_gets_only_the_wheels(cache, elsewhere, expected):
    build = elsewhere.reset(cache.reader).build_wheels()
    assert build.remote_hits and build.local == 0, build.output
    assert build.missed == set()
    assert "only reading" in build.output and "WARNING" not in build.output
    assert elsewhere.wheel_bytes() == expected
    assert cache.writes() == []
    fetched = [path.read_bytes() for path in elsewhere.disk.glob("cas/*/*")]
    assert set(expected.values()) <= set(fetched)
    assert not any(data.startswith(b"\x7fELF") or b".target sm_80" in data for data in fetched)


@pytest.mark.full
def test_a_writer_with_an_empty_output_base_executes_nothing(cache, elsewhere, expected):
    build = elsewhere.reset(cache.writer).build_wheels()
    assert build.remote_hits and build.local == 0, build.output
    assert build.missed == set()
    assert elsewhere.wheel_bytes() == expected
    assert elsewhere.leaks() == []


@pytest.mark.parametrize(
    "cache",
    ["s3", *(pytest.param(k, marks=pytest.mark.full) for k in ("http", "grpc"))],
    indirect=True,
)
def test_a_fork_that_misses_tries_no_write(cache, runner):
    before = cache.contents()
    runner.write({"lib/k.h": "#define SCALE 2 // the same PTX\n"})
    build = runner.reset(cache.reader).build_wheels()
    assert build.remote_hits and build.local
    assert cache.writes() == []
    assert cache.contents() == before
    assert set(runner.wheel_bytes().values()) <= {
        p.read_bytes() for p in runner.disk.glob("cas/*/*")
    }


def test_secrets_reach_no_log_record_or_cache(cache, runner):
    names = ("build_event_json_file", "build_event_binary_file", "execution_log_json_file")
    flags = [f"--{name}={runner.scratch / name}" for name in (*names, "remote_grpc_log")]
    profile = f"--profile={runner.scratch}/profile.json"
    paths = [f"--no{name}_path_conversion" for name in names[:2]]
    runner.reset(cache.writer).build_wheels(*flags, *paths, profile, "-s", "--announce_rc")
    events = (runner.scratch / names[0]).read_text()
    assert "CUBINET_DISK_CACHE" in events, "the events hold the environment"
    assert runner.leaks() == []
    assert not any(map(holds_secret, cache.contents().values()))
    server = (runner.scratch / "output/server/server.pid.txt").read_text()
    with open(f"/proc/{server}/environ", "rb") as environment:
        assert not holds_secret(environment.read())


@pytest.mark.parametrize(("kind", "scheme"), [(Http, "https"), (Grpc, "grpcs")])
def test_tls(kind, scheme, runner):
    runner.write({"BUILD.bazel": 'genrule(name = "g", outs = ["g.txt"], cmd = "echo 1 > $@")'}, "g")
    with closing(kind()) as server:
        address = f"{scheme}://localhost:{server.tls_port}" + "/team" * (kind is Http)
        environment = {"CUBINET_REMOTE_CACHE": address, "CUBINET_REMOTE_TOKEN": SECRET}
        trust = f"--tls_certificate={server.certificate}"
        assert runner.reset(environment).build_wheels(trust, target="//g").local == 1
        assert runner.reset(environment).build_wheels(trust, target="//g").remote_hits == 1
        server.requests()
        untrusted = runner.reset(environment).build_wheels(target="//g")
        assert untrusted.local == 1 and server.writes() == []


def test_a_file_edited_during_the_build_does_not_poison_the_caches(warm, expected):
    saved = {"lib/k.h": "#define SCALE 7\n"}
    warm.build_wheels()
    with closing(Http()) as server:

        def edit(data):
            # The first lookup follows the digest of the header, and precedes its use.
            if b"/ac/" in data and b"0" * 64 not in data:
                server.proxy.heal()
                warm.write({"lib/k.h": "#define SCALE 99\n"})

        def packed_header():
            with zipfile.ZipFile(warm.wheels("lib")["library"]) as wheel:
                return [text for text in map(wheel.read, wheel.namelist()) if b"e SCALE" in text]

        warm.write(saved)
        warm.env |= server.writer
        server.proxy.on_request = edit
        warm.build_wheels()
        assert packed_header() == [b"#define SCALE 99\n"]
        warm.write(saved)
        warm.bazel("clean")
        warm.build_wheels()
        assert packed_header() == [b"#define SCALE 7\n"]


@pytest.mark.full
def test_another_toolkit_is_a_miss(warm, expected):
    build = warm.build_wheels("--cuda_version=12.8")
    assert {"CudaPtx", "CudaCubin", "CudaHost", "CudaFatbin", "CudaLink"} <= build.missed
    assert any("cu128" in name for name in warm.wheel_bytes())
    assert warm.build_wheels().local == 0
    assert warm.wheel_bytes() == expected
