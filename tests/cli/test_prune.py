import fcntl
import os
import struct
import subprocess
import time
import uuid
from pathlib import Path

import pytest

from cubinet import settings
from cubinet.core import values
from cubinet.provision import parts
from cubinet.provision.lockfile import Lock
from cubinet.store import inventory, prune
from loader.wheels import sha256, write
from workspace import Workspace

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
    assert "running processes still use 1 item (" in cli("prune", "--max-size", "0")[1]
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


@pytest.mark.parametrize(
    ("text", "size"), [("20G", 20 << 30), ("20 GiB", 20 << 30), ("20GB", 20 * 10**9)]
)
def test_a_size_means_the_same_in_the_option_and_the_variable(monkeypatch, text, size):
    monkeypatch.setenv("CUBINET_DISK_CACHE_SIZE", text)
    assert values.size(text) == settings.disk_cache_bytes() == size


def test_no_store_is_made(cli, store):
    assert "removed 0 items" in cli("prune")[1]
    assert not settings.cache_dir().exists()


PART, BASE = f"parts/cuda-13.0-{0:016x}", f"bazel/{0:032x}"
TOOLCHAINS = [f"{PART}/bin/nvcc", "bazel/cache/repos/v1/content_addressable/file"]
REBUILDABLE = [
    f"store-v1/entries/{0:064x}/a.h",
    f"rules/{1:032x}/python/cubinet/settings.py",
    f"editable/{2:032x}/build-{0:032x}/lib/_cubinet/index.jsonl",
    f"builds/{0:016x}/1-none.json.gz",
    "repodata/3018e552.info.json",
    "repodata/shards-v1/a.msgpack",
    f"disk/cas/00/{0:064x}",
    f"{BASE}/lock",
    f"{BASE}/execroot/_main/bazel-out/k.so",
]
LEFTOVERS = [
    *(f"{shelf}/.draft-{0:016x}/new" for shelf in ("parts", "rules", "builds", "tmp")),
    f"bazel/.pruned-{0:016x}/lock",
    f"disk/tmp/{uuid.UUID(int=0)}",
    *(f"parts/.gcc-{0:016x}.{end}" for end in ("lock", "partial/prefix/a", "downloads/a.conda")),
    "parts/.installerabcd_123/files/a.py",
    "rules/.abcd_123/module/python/cubinet/settings.py",
    "tmp/build-abcd_123/output/DO_NOT_BUILD_HERE",
]
FOREIGN = ["notes.txt", "tmp/build-20240101/log", "rules/.settings/a", "parts/mine/a"]
FOREIGN += ["builds/nightly/a", "repodata/repomd.xml", "bazel/cache.txt", "disk/cas/00/mine"]


def backdate(folder, days):
    for path in [folder, *folder.rglob("*")]:
        os.utime(path, (0, time.time() - days * 86400), follow_symlinks=False)


def fill(root, names, days=8):
    for name in names:
        write(root / name, b"x")
    backdate(root, days)


def files(root):
    found = {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}
    return {name for name in found if not name.endswith("leases")}


@pytest.fixture
def root(isolated):
    return settings.cache_dir()


def test_all_of_cubinets_files_go_and_no_others(cli, root, store):
    everything = TOOLCHAINS + REBUILDABLE + LEFTOVERS + FOREIGN
    fill(root, everything)
    (root / BASE / "execroot/_main/bazel-out").chmod(0o555)
    assert sum(item.size for item in inventory.items(root)) == len(everything) - len(FOREIGN)
    cli("prune", "--toolchains", "--max-size=0", "--dry-run")
    assert files(root) == set(everything)
    assert cli("prune", "--max-age=9d")[0] == 0
    assert files(root) == {*TOOLCHAINS, *REBUILDABLE, *FOREIGN}
    assert "kept 1 item (0.0 MB); only --toolchains" in cli("prune", "--max-size=0")[1]
    assert files(root) == {*TOOLCHAINS, *FOREIGN}
    assert cli("prune", "--toolchains")[0] == 0
    assert files(root) == set(FOREIGN)


@pytest.mark.parametrize("is_ours", [True, False])
def test_only_a_server_of_this_store_keeps_bazels_downloads(cli, root, tmp_path, is_ours):
    base = (root if is_ours else tmp_path / "another store") / BASE
    fill(base, ["lock", "java.log.host"])
    fill(root, TOOLCHAINS)
    with open(base / "java.log.host"):
        assert cli("prune", "--toolchains")[0] == 0
    assert (root / "bazel/cache").exists() == is_ours


def test_no_link_is_followed(cli, root, tmp_path):
    shared = [*TOOLCHAINS, *REBUILDABLE, *LEFTOVERS]
    fill(tmp_path / "shared", shared)
    fill(root, [f"{BASE}/lock"])
    for name in ("parts", "disk/cas", f"builds/{0:016x}", f"{BASE}/execroot"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).symlink_to(tmp_path / "shared" / name)
    assert f"{root}/parts is a link" in cli("prune", "--toolchains", "--max-age=0")[1]
    assert not (root / BASE).exists()
    assert {str(p) for p in (tmp_path / "shared").rglob("*") if p.is_file()} == {
        f"{tmp_path}/shared/{name}" for name in shared
    }


def test_a_part_and_a_draft_stay_until_their_process_ends(cli, root, python, tmp_path):
    Lock().write(tmp_path / "t.json")
    part = root / f"parts/t-{Lock().digest[:16]}"
    fill(part, ["tool"])
    process = python.start(f"""
        from pathlib import Path
        from cubinet.provision import parts
        from cubinet.store import drafts, shelf
        parts.install(Path({str(tmp_path / "t.json")!r}))
        with drafts.scratch(shelf.Shelf("tmp").work()) as folder:
            print(folder); input()
    """)
    scratch = Path(process.stdout.readline().strip())
    cli("prune", "--toolchains", "--max-size=0")
    assert part.exists() and scratch.exists()
    process.kill()
    process.wait()
    cli("prune", "--toolchains")
    assert part.exists() and not scratch.exists()
    cli("prune", "--toolchains", "--max-size=0")
    assert not part.exists()


def test_what_a_program_without_leases_has_open_stays(cli, root):
    fill(root, [f"{PART}/bin/nvcc"])
    with subprocess.Popen(["cat"], cwd=root / PART / "bin", stdin=subprocess.PIPE):
        assert "still use 1 item" in cli("prune", "--toolchains", "--max-size=0")[1]
    assert files(root) == {f"{PART}/bin/nvcc"}


def test_an_output_base_that_another_container_may_be_using_stays(cli, root):
    batch = f"bazel/{1:032x}/lock"
    names = [f"{BASE}/lock", f"{BASE}/server/server.pid.txt", f"{PART}/bin/nvcc", batch]
    fill(root, names, days=0.5)
    (root / BASE / "external/cuda").mkdir(parents=True)
    (root / BASE / "external/cuda/files").symlink_to(f"/mounted/elsewhere/{PART}")
    with open(root / batch, "r+b") as lock:
        # Bazel's kind of lock. The processes of another container are not in /proc.
        fcntl.fcntl(lock, 37, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 1, 0))
        assert prune.prune(inventory.items(root, [inventory.OUTPUT_BASES]), 0, dry_run=True).in_use
        cli("prune", "--toolchains", "--max-size=0")
    assert files(root) == set(names)
    backdate(root, 2)
    cli("prune", "--toolchains", "--max-size=0")
    assert files(root) == set()


@pytest.mark.full
def test_a_workspace_keeps_its_parts_while_it_is_used(cli, tmp_path, monkeypatch):
    root = tmp_path / "cache"
    part = root / f"parts/t-{Lock().digest[:16]}"
    fill(part, ["tool"])
    for name in ("bazel", "log-reader", "installer"):
        installed = parts.builtin(name)[0]
        (root / "parts" / installed.name).symlink_to(installed)
    monkeypatch.setenv("CUBINET_CACHE_DIR", str(root))
    workspace = Workspace(tmp_path)
    Lock().write(workspace.root / "t.json")
    with (workspace.root / "MODULE.bazel").open("a") as module:
        module.write(
            'use_repo_rule("@cubinet//cuda_rules/private/repositories:locked.bzl", '
            '"locked_repository")(name = "t", lock = "//:t.json", '
            """build_text = 'exports_files(["files"])')"""
        )
    rule = 'genrule(name = "g", srcs = ["@t//:files"], outs = ["o"], cmd = "cp $</tool $@")'
    workspace.write({"BUILD": rule})
    workspace.flags = ["--disk_cache="]
    try:
        assert workspace.build("//:g").executed
        # A use sets the part's time, which must not count as a change of its files.
        backdate(root / "parts", 8)
        cli("prune", "--toolchains", "--max-size=0")
        assert part.exists()
        workspace.bazel("shutdown")
        cli("prune", "--toolchains")
        assert part.exists()
        assert not workspace.build("//:g").executed
    finally:
        workspace.bazel("shutdown")
    os.utime(tmp_path / "output/lock", (0, 0))
    cli("prune", "--toolchains")
    assert not part.exists()
    workspace.close()
