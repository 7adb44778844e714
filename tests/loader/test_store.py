"""The store under racing, dying and differently privileged processes."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cubinet import Library, StoreError, get_artifact
from cubinet.store.entries import Store
from loader.fixtures import waits_for_a_lock
from loader.wheels import sha256
from waiting import wait_until

DATA = bytes(range(256)) * 2048
GET = f"print(cubinet.get_artifact('a.h', '{sha256(DATA)}').stat().st_size)"


@pytest.fixture(autouse=True)
def served(mirror, monkeypatch):
    mirror.add(DATA)
    monkeypatch.setenv("CUBINET_MIRROR", mirror.url)


def test_sixteen_workers_share_one_download(wheels, mirror, python):
    wheels.kernel()
    wheels.build(6)
    wheels.move_to_mirror(mirror)
    mirror.faults = ["stall"]
    workers = [python.start("print(library.load('k').value())") for _ in range(16)]
    wait_until(lambda: all(map(waits_for_a_lock, workers)), 120)
    mirror.resume.set()
    assert [python.finish(worker) for worker in workers] == ["6"] * 16
    assert len(mirror.requests) == len(set(mirror.requests)) == 2


def test_threads_share_one_download(mirror):
    with ThreadPoolExecutor(16) as pool:
        assert len(set(pool.map(get_artifact, ["a.h"] * 16, [sha256(DATA)] * 16))) == 1
    assert len(mirror.requests) == 1


def test_others_go_on_when_the_downloader_is_killed(mirror, python, store):
    mirror.faults = ["stall"]
    victim = python.start(GET)
    wait_until(lambda: any(path.stat().st_size for path in Path(store.work).rglob("a.h")), 120)
    others = [python.start(GET) for _ in range(3)]
    wait_until(lambda: all(map(waits_for_a_lock, others)), 120)
    assert os.listdir(store.entries) == []
    victim.kill()
    assert [python.finish(other) for other in others] == [str(len(DATA))] * 3
    assert len(mirror.requests) == 2
    assert os.listdir(store.work) == []


def test_a_failed_fill_publishes_nothing_and_frees_the_lock(store):
    def fail(folder):
        Path(folder, "half").touch()
        raise KeyError

    with pytest.raises(KeyError):
        store.ensure("entry", os.listdir, fail)
    assert store.find("entry", os.listdir) is None
    folder = store.ensure("entry", os.listdir, lambda folder: Path(folder, "whole").touch())
    assert os.listdir(folder) == ["whole"]


@pytest.mark.parametrize(
    ("shared", "umask", "folder", "file"), [("0", 0, 0o700, 0o400), ("1", 0o077, 0o2775, 0o444)]
)
def test_the_store_is_private_unless_shared(python, store, shared, umask, folder, file):
    python(f"os.umask({umask}); {GET}", CUBINET_SHARED_STORE=shared)
    entry = Path(store.entries, sha256(DATA))
    modes = [stat.S_IMODE(os.stat(path).st_mode) for path in (store.root, entry, entry / "a.h")]
    assert modes == [folder, folder, file]


def test_a_store_open_to_all_is_used_only_on_purpose(wheels, store, monkeypatch):
    get_artifact("a.h", sha256(DATA))
    os.chmod(store.root, 0o777)
    with pytest.raises(StoreError, match="CUBINET_SHARED_STORE=1"):
        get_artifact("a.h", sha256(DATA))
    wheels.kernel()
    wheels.build(3)
    assert Library(wheels.package).load("k").value() == 3
    monkeypatch.setenv("CUBINET_SHARED_STORE", "true")
    assert Store().exists()


def test_a_store_that_cannot_be_written_names_the_setting(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CUBINET_CACHE_DIR", str(tmp_path / "file/cache"))
    with pytest.raises(StoreError, match="set CUBINET_CACHE_DIR to a writable folder"):
        get_artifact("a.h", sha256(DATA))


def test_a_read_only_store_serves_another_user(wheels, mirror, python, tmp_path):
    """Root ignores modes, so as root the reader becomes nobody, inside the test's own folder."""
    wheels.file("a.h", DATA, wheel=None)
    python(GET, CUBINET_SHARED_STORE="1")
    for path in [tmp_path / "cache", *(tmp_path / "cache").rglob("*")]:
        path.chmod(0o555)
    code = f"""
        from cubinet.loader import fetch
        import hashlib, pathlib
        cache = os.open(os.environ["CUBINET_CACHE_DIR"], os.O_RDONLY)
        os.environ["CUBINET_CACHE_DIR"] = f"/proc/self/fd/{{cache}}"
        if os.geteuid() == 0:
            os.setuid(65534)
        print(os.path.getsize(fetch.stored("{sha256(DATA)}")))
    """
    assert python(code) == str(len(DATA))
