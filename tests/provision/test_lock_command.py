"""What `cubinet lock` refuses, and what it keeps to itself."""

import http.server
import threading
import zipfile

import pytest

from cubinet.cli import main
from cubinet.provision import parts
from cubinet.provision.lockfile import Lock


@pytest.fixture
def project(tmp_path, monkeypatch):
    parts.use_installer()
    root = tmp_path / "project"
    (root / "src").mkdir(parents=True)
    (root / "MODULE.bazel").write_text('bazel_dep(name = "cubinet")\n')
    monkeypatch.chdir(root / "src")
    return root


@pytest.fixture
def index(tmp_path, monkeypatch):
    """pip's only source, with one wheel of headers and one of Python."""
    for name, member in [("tiles", "tiles/include/tiles/tile.h"), ("pure", "pure.py")]:
        with zipfile.ZipFile(tmp_path / f"{name}-1.2.3-py3-none-any.whl", "w") as wheel:
            info = f"{name}-1.2.3.dist-info"
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2.3"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
            wheel.writestr(f"{info}/RECORD", "")
            wheel.writestr(member, "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))


def test_headers_alone_and_a_second_run(project, index, capsys):
    assert main(["lock", "pypi", "tiles>=1"]) == 0
    lines = capsys.readouterr().out
    assert 'lock = "//locks:tiles.json"' in lines
    lock = Lock.read(project / "locks/tiles.json")
    assert list(lock.pypi) == ["tiles==1.2.3"]
    assert lock.move == {"site-packages/tiles/include/": "include/"}
    build_file = project / "locks/tiles.BUILD.bazel"
    assert "requires" not in build_file.read_text()

    build_file.write_text("edited")
    assert main(["lock", "pypi", "tiles"]) == 2
    assert "--force" in capsys.readouterr().err
    assert build_file.read_text() == "edited"
    (project / "MODULE.bazel").write_text(lines.replace("\n", "\r\n"))
    assert main(["lock", "pypi", "tiles", "--force"]) == 0
    assert capsys.readouterr().out == ""


def test_a_package_with_nothing_to_compile_against(project, index, capsys):
    assert main(["lock", "pypi", "pure"]) == 1
    assert "no `include` folder and no shared library" in capsys.readouterr().err
    assert not (project / "locks").exists()


def test_update_fills_in_digests(project, index):
    Lock(pypi={"tiles": []}, keep=["a"]).write(path := project / "own.json")
    assert main(["lock", "update", str(path)]) == 0
    lock = Lock.read(path)
    assert (len(lock.pypi["tiles==1.2.3"][0]), lock.keep) == (64, ["a"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cuda", "latest"], "is no version"),
        (["cuda", "11.8"], "use CUDA 12.6 or later"),
        (["gcc", "14", "--folder=../.."], "--folder must lie in"),
        (["pypi", "nccl @ http://user:hunter2@127.0.0.1/nccl.whl"], "a name with an optional"),
        (["conda", "http://127.0.0.1/t/hunter2/c::nccl"], "a name with an optional"),
        (["pypi", "nccl", '--name=a")'], "cannot name a repository"),
    ],
)
def test_bad_input(project, capsys, words, message):
    assert main(["lock", *words]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert "hunter2" not in error
    assert not (project / "locks").exists()


def test_a_failing_mirror_is_not_named(project, monkeypatch, capsys):
    class Refuse(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refuse) as server:
        # The conda client hangs up after the first refusal.
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mirror = f"http://user:hunter2@127.0.0.1:{server.server_port}/t/hunter2/c"
        for name in ("CUBINET_CONDA_CHANNEL", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"):
            monkeypatch.setenv(name, mirror)
        assert [main(["lock", kind, "tiles"]) for kind in ("conda", "pypi")] == [1, 1]
        server.shutdown()
    error = capsys.readouterr().err
    assert "cannot solve tiles" in error
    assert "pip could not download tiles" in error
    assert "hunter2" not in error
    assert "127.0.0.1" not in error
