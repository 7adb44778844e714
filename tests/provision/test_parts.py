"""Installing parts, from a conda channel on loopback."""

import functools
import http.server
import io
import os
import re
import ssl
import subprocess
import sys
import tarfile
import threading
import zipfile
from hashlib import sha256
from types import SimpleNamespace

import pytest

from bazel.servers import self_signed
from cubinet import settings
from cubinet.provision import parts
from cubinet.provision.lockfile import Lock, builtin_locks
from workspace import CHECKOUT, Workspace

PACKAGE = "noarch/tool-1-0.tar.bz2"
IMPORT = "from cubinet.provision import parts"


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
    state = SimpleNamespace(body=package_bytes(), requests=0, faults=[])
    state.asked, state.release = threading.Event(), threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            state.asked.set()
            state.release.wait(60)
            self.send_response(200 if state.body else 404)
            self.send_header("Content-Length", str(len(state.body)))
            self.end_headers()
            fault = state.faults.pop(0) if state.faults else None
            self.wfile.write(state.body[: 20 if fault else None])
            if fault == "stall":
                self.rfile.read()

    state.server = server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    Lock(conda={PACKAGE: sha256(state.body).hexdigest()}, keep=["bin/*"]).write(tmp_path / "t.json")
    subprocess.run([sys.executable, "-c", f"{IMPORT}; parts.use_installer()"], check=True)
    state.parts = tmp_path / "cache/parts"
    state.parts.mkdir(parents=True)
    for installer in (settings.cache_dir() / "parts").glob("installer-*"):
        (state.parts / installer.name).symlink_to(installer)
    state.environment = environment = os.environ | {
        "CUBINET_CACHE_DIR": str(tmp_path / "cache"),
        "CUBINET_DOWNLOAD_RETRIES": "1",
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


def outcome(channel):
    channel.release.set()
    install = channel.install("link")
    message = install.communicate()[1]
    assert "hunter2" not in message and "Traceback" not in message
    return install.returncode, message


def test_a_download_that_is_cut_is_tried_again(channel):
    channel.faults = ["cut"]
    assert outcome(channel)[0] == 0
    assert channel.requests == 2


def test_a_download_that_stalls_is_tried_again(channel, tmp_path):
    channel.faults = ["stall"]
    channel.release.set()
    code = f"""{IMPORT}; import pathlib, sys; from cubinet.loader import download
download._TIMEOUTS = (10, 0.5); parts.install(pathlib.Path(sys.argv[1]))"""
    command = [sys.executable, "-c", code, tmp_path / "t.json"]
    subprocess.run(command, env=channel.environment, check=True, timeout=60)
    assert channel.requests == 2


def test_a_failed_install_keeps_the_packages_that_arrived(channel, tmp_path):
    digest = sha256(channel.body).hexdigest()
    Lock(conda={PACKAGE: digest, "noarch/other-1-0.tar.bz2": digest}).write(tmp_path / "t.json")
    channel.environment["CUBINET_DOWNLOAD_RETRIES"] = "0"
    channel.faults = [None, "cut"]
    assert outcome(channel)[0] == 1 and not list(channel.parts.glob("t-*"))
    assert outcome(channel)[0] == 0
    assert channel.requests == 3
    assert not list(channel.parts.glob("*.downloads"))


def test_a_wheel_that_is_cut_is_tried_again(channel, tmp_path):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as wheel:
        wheel.writestr("a-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: a\nVersion: 1")
        wheel.writestr("a-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("a-1.dist-info/RECORD", "")
    channel.body, channel.faults = buffer.getvalue(), ["cut"]
    Lock(pypi={"a==1": [sha256(channel.body).hexdigest()]}).write(tmp_path / "t.json")
    url = f"http://127.0.0.1:{channel.server.server_port}/a-1-py3-none-any.whl"
    pip = {"NO_INDEX": "1", "FIND_LINKS": url, "NO_CACHE_DIR": "1", "RESUME_RETRIES": "0"}
    channel.environment |= {f"PIP_{name}": value for name, value in pip.items()}
    assert outcome(channel)[0] == 0
    assert channel.requests == 2


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_private_authority(channel, tmp_path, variable):
    certificate, key = self_signed(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    accept = channel.server.get_request

    def accept_tls():
        connection, client = accept()
        return context.wrap_socket(connection, server_side=True), client

    channel.server.get_request = accept_tls
    address = f"https://localhost:{channel.server.server_port}/t/hunter2/c"
    channel.environment |= {"CUBINET_CONDA_CHANNEL": address}
    channel.environment |= {"REQUESTS_CA_BUNDLE": "", "CURL_CA_BUNDLE": ""}
    assert re.search("certificate is not trusted.*REQUESTS_CA_BUNDLE", outcome(channel)[1])
    channel.environment |= {variable: str(certificate)}
    assert outcome(channel)[0] == 0


def test_a_bundle_that_is_not_there_is_named(channel, tmp_path):
    address = f"https://localhost:{channel.server.server_port}/c"
    channel.environment |= {"CUBINET_CONDA_CHANNEL": address, "REQUESTS_CA_BUNDLE": "/no/ca.pem"}
    assert "/no/ca.pem; correct REQUESTS_CA_BUNDLE" in outcome(channel)[1]


@pytest.mark.parametrize("form", ["http://me:hunter2@{}/c", "http://{}/t/hunter2/c"])
def test_a_channels_secret_is_not_sent_in_clear(channel, form):
    # It reaches the test's own server, and yet is no loopback address.
    host = f"0.0.0.0:{channel.server.server_port}"
    channel.environment["CUBINET_CONDA_CHANNEL"] = form.format(host)
    assert "CUBINET_CLEARTEXT_HOSTS=0.0.0.0" in outcome(channel)[1]
    assert channel.requests == 0
    channel.environment["CUBINET_CLEARTEXT_HOSTS"] = "0.0.0.0"
    assert outcome(channel)[0] == 0


def test_locks_pin_packages_and_name_no_address():
    for path in [*builtin_locks().values(), CHECKOUT / "examples/flashinfer/flashinfer.json"]:
        lock = Lock.read(path)
        digests = [*lock.conda.values(), *(d for pins in lock.pypi.values() for d in pins)]
        assert {len(digest) for digest in digests} == {64}, path
        assert "://" not in path.read_text()


def test_bazelisks_bazel_gets_the_arguments_untouched(tmp_path):
    (tmp_path / "real").write_text('#!/bin/sh\nIFS="|"; printf "%s\\n" "$*"')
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
