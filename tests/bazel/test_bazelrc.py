import pytest

from cubinet.bazel import bazelrc


@pytest.mark.parametrize(
    ("rc", "words", "value"),
    [
        ("", "build --log=a --log b", "b"),
        ("", "run //x -- --log=a", None),
        ("build --log=a", "test", "a"),
        ("test --log=a", "build", None),
        ("build --log=a\ncommon --log=b", "build", "a"),
        ("build --log=a", "build --log=", ""),
        ("build --log=a", "--noworkspace_rc build", None),
        ("build --log=a", "--ignore_all_rc_files build", None),
        ("# build --log=a", "build", None),
        ("build \\\r\n  --log='a b' # why\r\n", "build", "a b"),
        ("build --other='open\nbuild --log=a", "build", "a"),
        ("build:x --log=a", "build", None),
        ("build:x --config=y\ncommon:y --log=a --config=x", "build --config x", "a"),
        ("build:linux --log=a\ncommon --enable_platform_specific_config", "build", "a"),
        ("try-import %workspace%/absent\nimport %workspace%/more", "build", "more"),
    ],
)
def test_the_value_is_the_one_that_bazel_takes(tmp_path, rc, words, value):
    (tmp_path / ".bazelrc").write_bytes(rc.encode())
    (tmp_path / "more").write_text("import %workspace%/.bazelrc\nbuild --log=more")
    assert bazelrc.effective(tmp_path, words.split()).get("log") == value


def test_required_files_leave_out_optional_imports(tmp_path):
    (tmp_path / ".bazelrc").write_text("import '%workspace%/a b' # why\ntry-import user.bazelrc")
    (tmp_path / "a b").write_text("import \\\n %workspace%/x/../c\nimport .bazelrc")
    assert bazelrc.required_files(tmp_path) == [tmp_path / n for n in (".bazelrc", "a b", "c")]


def test_the_files_in_bazelrc_are_read(tmp_path, monkeypatch):
    (tmp_path / "rc").write_text("build --log=a")
    monkeypatch.setenv("BAZELRC", str(tmp_path / "rc"))
    assert bazelrc.effective(tmp_path, ["build"])["log"] == "a"
