import json
from types import SimpleNamespace

import pytest

from backend.user import files, write
from cubinet import cli
from cubinet.cli import origin
from cubinet.core.errors import InputError
from workspace import CHECKOUT


@pytest.mark.parametrize("folder", ["My-Lib", "my lib", "my.lib/", "MY__LIB "])
def test_a_name_becomes_a_package(tmp_path, folder):
    assert cli.main(["init", f"{tmp_path}/{folder}"]) == 0
    root = tmp_path / folder
    assert 'Library("my_lib")' in (root / "src/my_lib/__init__.py").read_text()
    assert 'name = "my-lib"' in (root / "pyproject.toml").read_text()
    with_path = {name for name in files(root) if CHECKOUT.as_uri()[7:] in (root / name).read_text()}
    assert with_path == {"pyproject.toml"}


@pytest.mark.parametrize("folder", ["3d", "class", "json", "cubinet", "größe", 'a"b', "x" * 101])
def test_an_unusable_name_is_refused_until_another_is_given(tmp_path, folder, capsys):
    assert cli.main(["init", str(tmp_path / folder)]) == 2
    assert "--name" in capsys.readouterr().err and not list(tmp_path.iterdir())
    assert cli.main(["init", str(tmp_path / folder), "--name", "fine"]) == 0


@pytest.mark.parametrize("existing", ["pyproject.toml", "tests/test_scale.py", "src"])
def test_nothing_is_overwritten(tmp_path, existing, capsys):
    write(tmp_path, {existing: "mine"})
    assert cli.main(["init", str(tmp_path), "--name", "lib"]) == 2
    assert existing in capsys.readouterr().err
    assert files(tmp_path) == {existing} and (tmp_path / existing).read_text() == "mine"


def test_a_new_repository_keeps_its_gitignore(tmp_path):
    write(tmp_path, {".gitignore": "mine"})
    assert cli.main(["init", str(tmp_path), "--name", "lib"]) == 0
    assert (tmp_path / ".gitignore").read_text() == "mine" and "BUILD.bazel" in files(tmp_path)


@pytest.fixture
def installed(monkeypatch):
    def origin_of(record):
        found = SimpleNamespace(read_text=lambda _: record and json.dumps(record))
        monkeypatch.setattr(origin.rules, "checkout", lambda: None)
        monkeypatch.setattr(origin.metadata, "distributions", lambda **_: [found])
        return origin.installed()

    return origin_of


GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc", "requested_revision": "main"}}
HASHED = {"archive_info": {"hashes": {"sha256": "00"}}}


@pytest.mark.parametrize(
    ("record", "url"),
    [
        ({"url": "file:///a%20b", **GIT}, "git+file://localhost/a%20b@abc"),
        ({"url": "ssh://git@example.invalid/c", **GIT}, "git+ssh://git@example.invalid/c@abc"),
        (
            {"url": "https://example.invalid/c", "subdirectory": "d", **GIT},
            "git+https://example.invalid/c@abc#subdirectory=d",
        ),
        (
            {"url": "https://example.invalid/c.whl", **HASHED},
            "https://example.invalid/c.whl#sha256=00",
        ),
    ],
)
def test_a_remote_origin_is_pinned(installed, record, url):
    assert installed(record) == url


@pytest.mark.parametrize(
    "record",
    [None, {"url": "file:///gone/c.whl", **HASHED}, {"url": "https://example.invalid/c?key=1"}],
)
def test_an_unusable_origin_never_becomes_a_bare_name(installed, record):
    with pytest.raises(InputError, match="--from"):
        installed(record)


def test_from_takes_a_path_and_no_password(tmp_path, capsys):
    (tmp_path / 'a "b"').mkdir()
    assert origin.given(f'{tmp_path}/a "b"') == f"{tmp_path.as_uri()}/a%20%22b%22"
    url = "git+https://me:secret@example.invalid/c"
    assert cli.main(["init", str(tmp_path / "lib"), "--from", url]) == 2
    assert "secret" not in capsys.readouterr().err
