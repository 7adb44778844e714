import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from cubinet.report import history


@pytest.fixture
def builds(tmp_path, monkeypatch):
    monkeypatch.setenv("CUBINET_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "root/below").mkdir(parents=True)
    (tmp_path / "root/MODULE.bazel").touch()
    monkeypatch.chdir(tmp_path / "root/below")
    return history.History(tmp_path / "root")


def test_builds_that_end_together_stay_whole_and_bounded(builds, make_build, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: builds.add(make_build([{}] * n), tmp_path / str(n % 3)), range(60)))
    assert len(list(builds.folder.iterdir())) == history.KEPT_BUILDS
    assert all(history.load(file).graph.actions for file in builds.files())


def test_an_idle_workspace_is_forgotten(builds, make_build, tmp_path):
    idle = history.History(tmp_path / "gone")
    idle.mark_gap("no reason")
    os.utime(idle.folder, (0, 0))
    builds.add(make_build([]), tmp_path)
    assert list(builds.folder.parent.glob("[!.]*")) == [builds.folder]


def test_previous_prefers_the_same_output_base(builds, make_build, cubinet, tmp_path):
    assert "no build of this workspace is recorded" in cubinet("report").err
    for command, output_base in [("one", "a"), ("two", "b"), ("three", "a")]:
        builds.add(make_build([], command=command), tmp_path / output_base)
        if command == "one":
            assert "no earlier build is recorded" in cubinet("why").err
    assert cubinet("report", "--format=json").json["command"] == "three"
    assert cubinet("report", " Previous", "--format=json").json["command"] == "one"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_report_is_a_build(saved, cubinet, tmp_path, encoding):
    first = cubinet("report", saved([{"name": "é"}]), "--format=JSON").out
    (tmp_path / "again").write_text(first, encoding)
    assert cubinet("report", tmp_path / "again", "--format=json").out == first


@pytest.mark.parametrize(
    "text", ["", "<html>", "[]", '{"format": 1}', '{"format": 1, "record": {"gra', "[" * 100_000]
)
def test_other_files_are_refused_with_the_remedy(cubinet, tmp_path, text):
    for name in ("base.json", "base.json.gz"):
        (tmp_path / name).write_text(text)
        refused = cubinet("report", tmp_path / name)
        assert refused.status == 2 and "cubinet report --format json" in refused.err


def test_a_newer_format_and_a_missing_file_are_named(cubinet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new").write_text(json.dumps({"format": 3}))
    assert "has format 3, not 2" in cubinet("why", "new").err
    assert "there is no file 'absent'" in cubinet("why", "absent").err
    assert "not in a Bazel workspace" in cubinet("why").err
