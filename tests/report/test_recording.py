"""What the launcher records, and what it leaves alone."""

import gzip
import json

import pytest

from cubinet.report import execlog, history, spawns
from cubinet.report.recording import Recording

SECRET = "hunter2-planted"


@pytest.fixture
def build(inside, package):
    """Builds one copy step with no flags but the launcher's and those given."""
    rule = f"""
        genrule(name = "g", srcs = ["in"], outs = ["out"], cmd = "cp $< $@ # {SECRET}")
    """
    inside.write({"BUILD.bazel": rule}, package)

    def run(*flags, text, startup=()):
        inside.write({"in": text}, package)
        links = f"--symlink_prefix={inside.scratch}/bazel-"
        flags = (links, "--cuda_archs=8.0", *inside.flags, *flags)
        return inside.bazel(*startup, "build", *flags, f"//{package}:g")

    return run


def test_a_build_ends_with_its_summary(build):
    *_, head, columns, row, _ = build(text="1").stdout.splitlines()
    assert head.startswith("cubinet: 0 cache hits, 1 miss, 0 up to date, in ")
    assert columns.split()[:3] == ["step", "hits", "misses"]
    assert row.split()[:4] == ["Genrule", "0", "1", "0"]
    build(text="2")
    assert "cubinet: 1 cache hit, 0 misses" in build(text="1").stdout
    assert "cubinet: 0 cache hits, 0 misses, 1 up to date" in build(text="1").stdout


def test_no_secret_is_stored_or_shown(build, inside, cubinet, monkeypatch):
    build(text="1")
    monkeypatch.setitem(inside.env, "TOKEN", SECRET)
    done = build("--action_env=TOKEN", f"--build_metadata=KEY={SECRET}", text="1")
    assert done.returncode == 0 and SECRET not in done.stdout
    shown = [
        cubinet("report", "--format", form).out for form in ("json", "html", "markdown", "text")
    ]
    why = cubinet("why").out
    assert "setting environment: changed" in why
    stored = [
        gzip.decompress(f.read_bytes()).decode()
        for f in history.History(inside.root).folder.iterdir()
    ]
    assert stored and not any(SECRET in text for text in [*shown, why, *stored])


def test_the_users_own_logs_are_written(build, inside, cubinet, tmp_path):
    log, events, profile = (tmp_path / name for name in ("log", "events", "profile"))
    flags = ["--execution_log_compact_file", log, f"--build_event_json_file={events}"]
    assert "1 miss" in build(*flags, f"--profile={profile}", text="1").stdout
    assert len(spawns.read(log).actions) == 1 and profile.stat().st_size
    assert "started" in json.loads(events.read_text().splitlines()[0])

    whole = log.read_bytes()
    log.write_bytes(whole[: len(whole) // 2])
    assert list(execlog.entries(log)) == []

    rc = tmp_path / "bazelrc"
    rc.write_text(f"build:trace --execution_log_json_file={log}\n")
    done = build("--config=trace", text="2", startup=[f"--bazelrc={rc}"])
    assert done.returncode == 0 and json.loads(log.read_text())["mnemonic"] == "Genrule"
    assert "not recorded: --execution_log_json_file excludes" in done.stdout
    refused = cubinet("report")
    assert refused.status == 1 and "last build was not recorded" in refused.err
    assert "1 miss" in build(text="3", startup=[f"--bazelrc={rc}"]).stdout
    assert cubinet("report").status == 0


def test_what_an_unrecorded_build_changed_is_not_reported_as_it_was(inside, package, cubinet):
    rules = 'cuda_cubins(name = "k", src = "k.cu")'
    inside.write({"BUILD.bazel": rules, "k.cu": "__global__ void old() {}"}, package)
    inside.build(f"//{package}:k")
    inside.write({"k.cu": "__global__ void renamed() {}"}, package)
    inside.build(f"//{package}:k", "--execution_log_compact_file=")
    assert "a build that was not recorded" in inside.build(f"//{package}:k").output
    compared = cubinet("report", "--base=previous", "--format=json")
    assert compared.json["functions"] == []
    assert compared.status == 1 and "this report has gaps" in compared.err


def test_a_failed_build_has_a_report(inside, package, cubinet):
    inside.write({"BUILD.bazel": 'cuda_cubins(name = "k", src = "k.cu")', "k.cu": "no"}, package)
    assert "(1 failed)" in inside.build(f"//{package}:k", fails=True).output
    report = cubinet("report", "--format=markdown")
    assert report.status == 0 and "Bazel exited with 1" in report.out and "CudaPtx" in report.out
    inside.build(f"//{package}:k", "--no_such_flag", fails=True)
    assert "Bazel exited with 2" in cubinet("report").out


def test_a_retry_keeps_the_first_attempt(build, inside, tmp_path):
    flags = [
        f"--execution_log_compact_file={tmp_path}/log",
        f"--build_event_json_file={tmp_path}/b",
    ]
    recording = Recording.start(tmp_path, ["build", *flags])
    build(*flags, text="1")
    recording.before_retry()
    assert "0 misses" in build(*flags, text="1").stdout
    assert "1 miss" in recording.finish(0)


def test_an_empty_log_flag_turns_recording_off(tmp_path):
    recording = Recording.start(tmp_path, ["build", "--execution_log_compact_file="])
    assert recording.flags == [] and "turns recording off" in recording.finish(0)


def test_a_cache_folder_that_cannot_be_used_costs_only_the_record(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CUBINET_CACHE_DIR", str(tmp_path / "file"))
    recording = Recording.start(tmp_path, ["build"])
    assert recording.flags == []
    assert recording.finish(0).startswith("cubinet: this build is not recorded: ")
