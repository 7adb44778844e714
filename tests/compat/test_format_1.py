"""What the first release wrote still opens. `format_1/README.md` tells where the files are from."""

import json
import platform
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from cubinet.provision import parts
from cubinet.provision.lockfile import Lock
from workspace import jit_settings, run_python

FILES = Path(__file__).parent / "format_1"
LIBRARY = "import cubinet; library = cubinet.Library('oldlib')\n"
ALL_KINDS = """
print(library.load("value", n=1).value(), library.cubin("fill").read_bytes()[1:4].decode())
print(library.artifact("fill.h").read_text())
"""
PREBUILT = "1111 ELF\n// What fill takes."

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the modules are x86-64")


def unpack(pattern, folder):
    for path in FILES.glob(pattern):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
    return folder


@pytest.fixture
def run(tmp_path):
    """Runs code beside the library wheel, offline, and with no JIT unless it is asked for."""
    for name in ("cuda-13.0", "gcc-13"):
        parts.builtin(name)
    site = unpack("oldlib-*.whl", tmp_path / "site")
    usual = jit_settings(tmp_path, "8.0") | {"CUBINET_OFFLINE": "1", "CUBINET_DISABLE_JIT": "1"}
    return lambda code, **settings: run_python(LIBRARY + code, site, **usual | settings)


def command(*words):
    return f"import sys; from cubinet.cli import main; sys.exit(main({list(words)}))"


def test_the_wheels_load_and_verify(run, tmp_path):
    unpack("oldlib_*.whl", tmp_path / "site")
    assert run(ALL_KINDS) == PREBUILT
    (library,) = json.loads(run(command("verify", "oldlib", "--json")))["libraries"]
    assert (library["artifacts"], library["problems"]) == (3, [])
    assert "value(n=1): load" in run(command("doctor", "oldlib"))


def test_the_store_serves_its_downloads_and_its_jit_result(run, tmp_path):
    unpack("store.zip", tmp_path / "jit-cache").joinpath("store-v1").chmod(0o700)
    assert run(ALL_KINDS) == PREBUILT
    second = "print(library.load('value', n=2).value())"
    assert run(second) == "1112"
    # With a toolchain at hand the result is compiled again, since cubinet's own steps are newer.
    assert run(second, CUBINET_DISABLE_JIT="0") == "1112"


def test_the_jit_compiles_the_library_wheels_recipes(run):
    code = """
print(library.load("value", n=3).value(), b"fill_hopper" in library.cubin("fill").read_bytes())
"""
    assert run(code, CUBINET_DISABLE_JIT="0", CUBINET_DEVICE_ARCH="9.0") == "1113 True"


def test_a_saved_report_opens_whole_and_serves_as_a_base(tmp_path):
    file = unpack("report.zip", tmp_path) / "report.json"
    saved = json.loads(file.read_bytes())
    words = [sys.executable, "-m", "cubinet", "report", file, "--base", file, "--format"]
    report = json.loads(subprocess.check_output([*words, "json"]))
    assert report["comparison"]["passed"] and report["total"] == saved["total"]
    for table in ("steps", "gencodes", "compiles", "functions", "wheels"):
        assert saved[table]
        for old, new in zip(saved[table], report[table], strict=True):
            assert old.items() <= new.items()
    assert b"oldlib_jit_cache" in subprocess.check_output([*words, "html"])


def test_a_lock_opens_whole_and_names_the_same_part():
    lock = Lock.read(FILES / "lock.json")
    fields = json.loads((FILES / "lock.json").read_bytes())
    del fields["format"]
    assert {name: getattr(lock, name) for name in fields} == fields
    assert lock.digest == "b670cdbbaf1a69557d5cf45978db5586f82b8009db4725c0c61691ee75dacde4"
