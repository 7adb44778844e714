"""What `cubinet lock` refuses, and what it keeps to itself."""

import http.server
import shutil
import threading
import zipfile

import pytest

from cubinet.cli import main
from cubinet.core.errors import CubinetError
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
    """pip's only source, with two wheels of headers, and one of Python that requires another."""
    members = {"tiles": "tiles/include/tiles/tile.h", "pure": "pure.py"}
    for name, member in (members | {"torch": "torch/include/ATen/ATen.h"}).items():
        with zipfile.ZipFile(tmp_path / f"{name}-1.2.3-py3-none-any.whl", "w") as wheel:
            info = f"{name}-1.2.3.dist-info"
            wheel.writestr(
                f"{info}/METADATA",
                f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2.3"
                + "\nRequires-Dist: tiles" * (name == "pure"),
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


def test_torch_needs_no_build_file(project, index, capsys):
    assert main(["lock", "torch", "torch==1.2.3"]) == 0
    assert 'packages.locked(lock = "//locks:torch_1_2_3.json")' in capsys.readouterr().out
    assert sorted(path.name for path in project.glob("locks/torch*")) == ["torch_1_2_3.json"]
    assert Lock.read(project / "locks/torch_1_2_3.json").facts == {"torch": "1.2.3"}


def test_python_packages_bring_what_they_require(project, index):
    assert main(["lock", "python", "pure"]) == 0
    assert list(Lock.read(project / "locks/pure.json").pypi) == ["pure==1.2.3", "tiles==1.2.3"]


def test_a_source_package_is_checked_and_never_run(project, tmp_path, monkeypatch):
    (tmp_path / "raw-1.0").mkdir()
    (tmp_path / "raw-1.0/setup.py").write_text("raise SystemExit(1)")
    (page := tmp_path / "simple/raw").mkdir(parents=True)
    shutil.make_archive(page / "raw-1.0", "gztar", tmp_path, "raw-1.0")
    (page / "index.html").write_text('<a href="raw-1.0.tar.gz">raw-1.0.tar.gz</a>')
    parts.builtin("unearth")
    monkeypatch.setenv("PIP_INDEX_URL", page.parent.as_uri())
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", page.parent.as_uri())
    assert main(["lock", "sdist", "Raw"]) == 0
    lock = Lock.read(project / "locks/raw.json")
    assert [path.name for path in parts.unpack(lock, tmp_path / "a", "").iterdir()] == ["setup.py"]
    with pytest.raises(CubinetError, match=r"sources of raw==1\.0: Hash mismatch"):
        parts.unpack(Lock(sdist={"raw==1.0": "0" * 64}), tmp_path / "b", "")
    assert main(["lock", "sdist", "absent"]) == 1


def test_update_fills_in_digests(project, index):
    Lock(pypi={"tiles": []}, keep=["a"]).write(path := project / "own.json")
    assert main(["lock", "update", str(path)]) == 0
    lock = Lock.read(path)
    assert (len(lock.pypi["tiles==1.2.3"][0]), lock.keep) == (64, ["a"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["cuda", "latest"], "is no version"),
        (["torch", "latest"], "is no version"),
        (["torch", "2.11.0", "2.13.0"], "one at a time"),
        (["python", "jinja2", "--aarch64"], "takes neither"),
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
