import os
import time
from pathlib import Path

import pytest

from loader.wheels import sha256

DATA = {days: bytes([days]) * 1000 for days in (1, 3, 8)}


def get(days):
    return f"path = cubinet.get_artifact('a.h', '{sha256(DATA[days])}')\n"


def age(store):
    for days, data in DATA.items():
        os.utime(Path(store.entries, sha256(data)), (0, time.time() - days * 86400))


def left(store):
    return [days for days, data in DATA.items() if Path(store.entries, sha256(data)).exists()]


@pytest.fixture
def filled(mirror, python, store, monkeypatch):
    """Another process fills the store, since this one would keep its entries leased."""
    monkeypatch.setenv("CUBINET_MIRROR", mirror.url)
    for data in DATA.values():
        mirror.add(data)
    python("".join(map(get, DATA)))
    age(store)
    return store


def test_bounds(cli, filled):
    for words, kept in [
        (["--max-size", "0", "--dry-run"], [1, 3, 8]),
        (["--max-age", "2 Weeks", "--max-size", "3KiB"], [1, 3, 8]),
        ([], [1, 3]),
        (["--max-size", "1.5 kB"], [1]),
        (["--max-age", "12h"], []),
    ]:
        assert cli("prune", *words)[0] == 0
        assert left(filled) == kept
    assert os.listdir(filled.locks) == []


def test_use_renews_an_entry(cli, filled, python):
    python(get(8))
    cli("prune", "--max-size", "2000")
    assert left(filled) == [1, 8]


def test_a_running_process_and_its_forks_keep_their_files(cli, filled, python):
    code = "if os.fork(): os._exit(0)\nprint('ready'); input(); print(len(path.read_bytes()))"
    process = python.start(get(8) + code)
    assert process.stdout.readline() == "ready\n"
    process.wait()
    age(filled)
    assert "running processes still use 1 entries" in cli("prune", "--max-size", "0")[1]
    assert left(filled) == [8]
    assert process.communicate("\n")[0] == "1000\n"


def test_a_live_draft_stays_and_a_dead_one_goes(cli, filled, python, mirror):
    mirror.faults = ["stall"]
    process = python.start(f"cubinet.get_artifact('a.h', '{mirror.add(b'stalls')}')")
    assert mirror.stalled.wait(120)
    cli("prune", "--max-size", "0")
    assert len(os.listdir(filled.work)) == len(os.listdir(filled.locks)) == 1
    process.kill()
    process.wait()
    cli("prune")
    assert os.listdir(filled.work) == os.listdir(filled.locks) == []


@pytest.mark.parametrize("option", ["--max-age=3m", "--max-age=-1", "--max-size=1,5G"])
def test_unclear_bounds_are_refused(cli, isolated, option):
    status, _, errors = cli("prune", option)
    assert status == 2
    assert "write it as" in errors


def test_no_store_is_made(cli, store):
    assert "removed 0 entries" in cli("prune")[1]
    assert not store.exists()
