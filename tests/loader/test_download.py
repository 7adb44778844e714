"""Getting files from mirrors and third parties."""

import base64
import fcntl
import os
import pty
import socket
import struct
import subprocess
import sys
import termios
import traceback

import pytest

from cubinet import DownloadError, InputError, Library, NoArtifactError, get_artifact
from loader.mirror import Mirror
from loader.wheels import flip, sha256, truncate, write

DATA = bytes(range(256)) * 2048
DIGEST = sha256(DATA)


@pytest.fixture
def served(mirror, monkeypatch):
    mirror.add(DATA)
    monkeypatch.setenv("CUBINET_MIRROR", mirror.url)
    return mirror


@pytest.fixture
def second(isolated, tmp_path):
    server = Mirror(tmp_path / "second")
    yield server
    server.stop()


@pytest.fixture
def refusing():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


def test_a_file_is_downloaded_once_under_its_name(served):
    path = get_artifact("include/gemm.h", DIGEST)
    assert (path.name, path.read_bytes()) == ("gemm.h", DATA)
    assert get_artifact("other.h", sha256=f" SHA256:{DIGEST.upper()}\n") == path
    assert served.requests == [f"/sha256/{DIGEST}"]


@pytest.mark.parametrize(("name", "digest"), [("a.h", "abc"), ("../a", DIGEST), ("/a", DIGEST)])
def test_bad_names_and_digests_are_refused(served, name, digest):
    with pytest.raises(InputError):
        get_artifact(name, digest)
    assert not served.requests


@pytest.mark.parametrize("fault", [503, 429, "flip", "cut"])
def test_a_passing_fault_is_retried(served, store, monkeypatch, fault):
    served.faults = [fault, fault]
    with pytest.raises(DownloadError):
        get_artifact("a.h", DIGEST)
    assert os.listdir(store.entries) == os.listdir(store.work) == []
    monkeypatch.setenv("CUBINET_DOWNLOAD_RETRIES", "1")
    assert get_artifact("a.h", DIGEST).read_bytes() == DATA


def test_a_failed_download_never_gives_an_older_file_of_that_name(served, monkeypatch):
    monkeypatch.setenv("CUBINET_DOWNLOAD_RETRIES", "3")
    get_artifact("a.h", DIGEST)
    with pytest.raises(DownloadError, match="HTTP 404"):
        get_artifact("a.h", sha256(b"newer"))
    assert len(served.requests) == 2


def test_two_versions_of_a_header_lie_side_by_side(served):
    paths = [get_artifact("a.h", served.add(data)) for data in (b"one", b"two")]
    assert [path.read_bytes() for path in paths] == [b"one", b"two"]


@pytest.mark.parametrize("harm", [flip, truncate, os.unlink])
def test_the_store_heals_itself(served, monkeypatch, harm):
    harm(get_artifact("a.h", DIGEST))
    monkeypatch.setenv("CUBINET_OFFLINE", "1")
    with pytest.raises(DownloadError, match="CUBINET_OFFLINE"):
        get_artifact("a.h", DIGEST)
    monkeypatch.setenv("CUBINET_OFFLINE", "no")
    assert get_artifact("a.h", DIGEST).read_bytes() == DATA
    assert len(served.requests) == 2


def test_the_order_is_setting_then_library_then_third_party(wheels, mirror, monkeypatch):
    write(mirror.folder / "vendor/a.h", DATA)
    wheels.file("a.h", DATA, wheel=None, url=f"{mirror.url}/vendor/a.h")
    wheels.write_index(mirrors=[f"{mirror.url}/library/"])
    monkeypatch.setenv("CUBINET_MIRROR", f"{mirror.url}/one?sig=x,y, {mirror.url}/two")
    assert get_artifact("a.h", DIGEST) == Library(wheels.package).artifact("a.h")
    assert [request.replace(f"/sha256/{DIGEST}", "") for request in mirror.requests] == [
        "/one?sig=x,y",
        "/two",
        "/library",
        "/vendor/a.h",
    ]


@pytest.mark.parametrize("form", ["{}", "file://{}"])
def test_a_folder_is_a_mirror_even_offline(isolated, tmp_path, monkeypatch, form):
    write(tmp_path / "my mirror/sha256" / DIGEST, DATA)
    monkeypatch.setenv("CUBINET_MIRROR", form.format(tmp_path / "my mirror"))
    monkeypatch.setenv("CUBINET_OFFLINE", "1")
    assert get_artifact("a.h", DIGEST).read_bytes() == DATA


def test_modules_and_cubins_come_from_pinned_manifests(wheels, mirror):
    wheels.kernel()
    wheels.kernel("gemm", binding="")
    for number, gencode in [(1, "sm_80"), (2, "sm_90")]:
        wheels.build(number, gencode)
        wheels.build(number, gencode, name="gemm")
    wheels.move_to_mirror(mirror)
    library = Library(wheels.package)
    assert library.load("k").value() == 1
    assert library.cubin("gemm").read_text() == "1"
    assert len(mirror.requests) == 4


def test_a_manifest_that_is_not_the_pinned_one_is_not_used(wheels, mirror):
    wheels.kernel()
    wheels.build()
    wheels.move_to_mirror(mirror)
    flip(mirror.folder / "sha256" / wheels.header["manifests"][0])
    library = Library(wheels.package)
    for _ in range(2):
        with pytest.raises(NoArtifactError, match="wrong SHA-256"):
            library.load("k")
    assert len(mirror.requests) == 1


def test_a_pinned_manifest_that_is_installed_is_not_asked_for(wheels, served):
    wheels.kernel()
    wheels.build(1, "sm_90")
    wheels.write_index(manifests=[sha256(wheels.write_manifest("jit_cache").read_bytes())])
    with pytest.raises(NoArtifactError, match="no image for 8"):
        Library(wheels.package).load("k")
    assert not served.requests


def test_a_damaged_wheel_is_made_up_for_by_a_mirror(wheels, served):
    wheels.kernel()
    path = wheels.build(8)
    served.add(path.read_bytes())
    flip(path)
    assert Library(wheels.package).load("k").value() == 8


def test_a_download_stops_at_the_pinned_size(wheels, served):
    wheels.kernel(binding="")
    path = wheels.build(8)
    write(served.folder / "sha256" / sha256(b"8"), DATA)
    path.unlink()
    with pytest.raises(NoArtifactError, match="larger than 1 bytes"):
        Library(wheels.package).cubin("k")


def test_proxies_are_honoured(served, second, monkeypatch):
    second.add(DATA)
    monkeypatch.setenv("http_proxy", second.url)
    get_artifact("a.h", DIGEST)
    assert (served.requests, second.requests) == ([], [f"{served.url}/sha256/{DIGEST}"])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    get_artifact("b.h", served.add(b"direct"))
    assert (len(served.requests), len(second.requests)) == (1, 1)


def test_credentials_are_sent(served, monkeypatch):
    monkeypatch.setenv("CUBINET_MIRROR", served.url.replace("//", "//me:pass%2Fword@"))
    get_artifact("a.h", DIGEST)
    assert base64.b64decode(served.headers[0]["Authorization"][6:]) == b"me:pass/word"


@pytest.mark.parametrize("form", ["me:hunter2@{}", "{}?token=hunter2", "{}"])
def test_no_secret_goes_to_another_machine_in_clear(served, monkeypatch, tmp_path, form):
    # It reaches the test's own server, and yet is no loopback address.
    monkeypatch.setenv("CUBINET_MIRROR", "http://" + form.format(f"0.0.0.0:{served.server_port}"))
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    if form == "{}":
        get_artifact("public.h", served.add(b"public"))
        served.requests.clear()
        write(tmp_path / "netrc", b"machine 0.0.0.0 login me password hunter2")
    with pytest.raises(DownloadError, match=r"CUBINET_CLEARTEXT_HOSTS=0\.0\.0\.0") as caught:
        get_artifact("a.h", DIGEST)
    assert not served.requests and "hunter2" not in str(caught.value)
    monkeypatch.setenv("CUBINET_CLEARTEXT_HOSTS", "0.0.0.0")
    assert get_artifact("a.h", DIGEST).read_bytes() == DATA


def test_nor_through_a_proxy_on_another_machine(served, second, monkeypatch):
    monkeypatch.setenv("CUBINET_MIRROR", served.url.replace("//", "//me:hunter2@"))
    monkeypatch.setenv("http_proxy", f"http://0.0.0.0:{second.server_port}")
    with pytest.raises(DownloadError, match="unencrypted"):
        get_artifact("a.h", DIGEST)
    assert not second.requests


@pytest.mark.parametrize(
    "form",
    [
        "http://me:hunter2@{live}/x?token=hunter2",
        "http://hunter2@{dead}/?token=hunter2",
        "http://me:hunter2/x@{dead}",
        "http://me:hunter2,x@{dead}",
        "http://me:hunter2@{dead}:port",
        "me:hunter2@{dead}",
        "ftp://me:hunter2@{dead}",
    ],
)
def test_credentials_are_never_shown(mirror, refusing, monkeypatch, form):
    monkeypatch.setenv("CUBINET_MIRROR", form.format(live=mirror.url[7:], dead=refusing))
    with pytest.raises((DownloadError, InputError)) as caught:
        get_artifact("a.h", DIGEST)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_dead_proxy_is_reported_without_its_password(served, refusing, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:hunter2@{refusing}")
    with pytest.raises(DownloadError, match=r"ProxyError \(Connection refused\)") as caught:
        get_artifact("a.h", DIGEST)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_progress_shows_only_on_a_terminal(served):
    def fetch(name, stderr):
        code = f"import cubinet; cubinet.get_artifact('{name}', '{served.add(name.encode())}')"
        return subprocess.run([sys.executable, "-c", code], stderr=stderr, check=True).stderr

    assert fetch("piped.h", subprocess.PIPE) == b""
    master, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    fetch("shown.h", terminal)
    os.close(terminal)
    assert b"shown.h" in os.read(master, 4096)
    os.close(master)


def test_a_download_leaves_the_start_method_open(served, python):
    code = f"""
        import multiprocessing, threading
        cubinet.get_artifact("a.h", "{DIGEST}")
        print(multiprocessing.get_start_method(allow_none=True), threading.active_count())
    """
    assert python(code) == "None 1"
