"""Installing parts, from a conda channel on loopback."""

import functools
import http.server
import io
import os
import subprocess
import sys
import tarfile
import threading
from hashlib import sha256
from types import SimpleNamespace

import pytest

from cubinet import settings
from cubinet.provision import parts
from cubinet.provision.lockfile import LOCKS, Lock
from workspace import CHECKOUT, Workspace

PACKAGE = "noarch/tool-1-0.tar.bz2"


def package_bytes():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        for name in ("info/index.json", "bin/tool-1", "share/manual"):
            member = tarfile.TarInfo(name)
            member.size = len(name)
            archive.addfile(member, io.BytesIO(name.encode()))
        link = tarfile.TarInfo("bin/tool")
        link.type, link.linkname = tarfile.SYMTYPE, "tool-1"
        archive.addfile(link)
    return buffer.getvalue()


@pytest.fixture
def channel(tmp_path):
    """A channel that holds each download until `release` is set."""
    state = SimpleNamespace(body=package_bytes(), requests=0)
    state.asked, state.release = threading.Event(), threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            state.asked.set()
            state.release.wait(60)
            self.send_response(200 if state.body else 404)
            self.send_header("Content-Length", str(len(state.body)))
            self.end_headers()
            self.wfile.write(state.body)

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    Lock(conda={PACKAGE: sha256(state.body).hexdigest()}, keep=["bin/*"]).write(tmp_path / "t.json")
    parts.builtin("python")
    state.parts = tmp_path / "cache/parts"
    state.parts.mkdir(parents=True)
    for installer in (settings.cache_dir() / "parts").glob("installer-*"):
        (state.parts / installer.name).symlink_to(installer)
    environment = os.environ | {
        "CUBINET_CACHE_DIR": str(tmp_path / "cache"),
        "CUBINET_CONDA_CHANNEL": f"http://user:hunter2@127.0.0.1:{server.server_port}/t/hunter2/c",
    }
    start = functools.partial(subprocess.Popen, env=environment, stderr=subprocess.PIPE, text=True)
    command = [sys.executable, "-m", "cubinet.provision", tmp_path / "t.json"]
    state.install = lambda link: start([*command, tmp_path / link])
    yield state
    state.release.set()
    server.shutdown()


def test_racing_installs_download_once(channel, tmp_path):
    racers = [channel.install(f"link{number}") for number in range(3)]
    channel.asked.wait(60)
    channel.release.set()
    messages = "".join(racer.communicate()[1] for racer in racers)
    assert [racer.returncode for racer in racers] == [0, 0, 0], messages
    assert channel.requests == 1
    assert "[1/1] tool-1-0.tar.bz2" in messages
    part = tmp_path / "link2"
    assert sorted(str(path.relative_to(part)) for path in part.rglob("*")) == [
        "bin",
        "bin/tool",
        "bin/tool-1",
    ]
    assert not (part / "bin/tool").is_symlink()


def test_a_killed_install_leaves_nothing_broken(channel, tmp_path):
    first = channel.install("link")
    channel.asked.wait(60)
    first.kill()
    first.communicate()
    assert not list(channel.parts.glob("t-*"))
    channel.release.set()
    assert channel.install("link").wait() == 0
    assert (tmp_path / "link/bin/tool").read_text() == "bin/tool-1"
    assert not list(channel.parts.glob("*.partial"))


@pytest.mark.parametrize(
    ("body", "words"), [(b"other bytes", "but the lock pins"), (b"", "cannot download")]
)
def test_a_bad_download_installs_nothing(channel, body, words):
    channel.body = body
    channel.release.set()
    message = channel.install("link").communicate()[1]
    assert words in message
    assert "hunter2" not in message
    assert "Traceback" not in message
    assert not list(channel.parts.glob("t-*"))


def test_locks_pin_packages_and_name_no_address():
    for path in [*LOCKS.glob("*.json"), CHECKOUT / "examples/flashinfer/flashinfer.json"]:
        lock = Lock.read(path)
        digests = [*lock.conda.values(), *(d for pins in lock.pypi.values() for d in pins)]
        assert {len(digest) for digest in digests} == {64}, path
        assert "://" not in path.read_text()


def test_bazelisks_bazel_gets_the_arguments_untouched(tmp_path):
    (tmp_path / "real").write_text(f"#!{sys.executable}\nimport sys\nprint(*sys.argv[1:], sep='|')")
    (tmp_path / "real").chmod(0o755)
    arguments = ["query", "a b", "$HOME;*", ""]
    environment = os.environ | {"BAZEL_REAL": str(tmp_path / "real")}
    output = subprocess.check_output([CHECKOUT / "tools/bazel", *arguments], env=environment)
    words = output.decode().removesuffix("\n").split("|")
    assert [word for word in words if not word.startswith("--default_override=")] == arguments


@pytest.mark.full
def test_a_plain_bazel_installs_the_toolchain(tmp_path):
    prefix, _ = parts.builtin("bazel")
    workspace = Workspace(tmp_path)
    workspace.write({"BUILD.bazel": "cuda_cubins(name = 'k', src = 'k.cu')", "k.cu": ""})
    (install_base,) = (prefix / "share/bazel/install").glob("*/A-server.jar")
    bazel = [prefix / "bin/bazel-real", "--batch", f"--install_base={install_base.parent}"]
    environment = {"HOME": str(tmp_path), "XDG_CACHE_HOME": "", "CUBINET_CACHE_DIR": ""}
    subprocess.run(
        [*bazel, f"--output_base={tmp_path}/output", "build", "//:k", "--cuda_archs=8.0"],
        cwd=workspace.root,
        env=os.environ | environment | {"JAVA_HOME": str(prefix / "lib/jvm")},
        check=True,
    )
    assert list(tmp_path.glob(".cache/cubinet/parts/cuda-13.0-*/bin/nvcc"))
    assert list((workspace.root / "bazel-bin").rglob("sm_80.cubin"))
