"""What counts as compiled before."""

import os
import shutil
import sys
from pathlib import Path

import pytest

import cubinet
from cubinet.store import digests
from jit.libraries import KERNEL
from loader.test_footprint import WATCH
from loader.wheels import flip, truncate, write


@pytest.fixture
def compiles(wheels, caplog, monkeypatch):
    """Whether a new `Library` has to compile."""
    monkeypatch.setattr(digests, "_SETTLED_NS", 10**7)

    def ask():
        caplog.clear()
        library = cubinet.Library(wheels.package)
        (library.load if wheels.kernels["k"].binding else library.cubin)("k")
        return bool(caplog.records)

    return ask


def test_a_second_load_starts_no_process_and_writes_nothing(wheels, installed, compiles, python):
    wheels.source()
    assert compiles()
    slow = {"ninja", "subprocess", "filelock", "dataclasses", "logging"}
    code = f"""
    print(library.load("k").value(), {slow} & sys.modules.keys())
    """
    assert python(WATCH + code) == "7 set()"


def test_a_changed_tool_or_header_is_a_miss(wheels, installed, compiles, caplog):
    wheels.source(KERNEL, binding="")
    assert compiles()
    assert not compiles()
    installed.append("bin/ptxas", b"\0")
    assert compiles()
    assert f"was compiled with another {installed.cuda}/bin/ptxas" in caplog.text
    header = "targets/x86_64-linux/include/cuda_runtime.h"
    installed.append(header, b"// 1\n")
    assert compiles()
    # The same inode, size and modification time.
    before = os.stat(path := installed.cuda / header)
    path.write_bytes(path.read_bytes()[:-2] + b"2\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert compiles()
    with installed.cxx.open("a") as script:
        script.write("# another release\n")
    assert compiles()
    assert not compiles()


def test_times_paths_and_unread_headers_are_no_miss(wheels, installed, compiles, monkeypatch):
    wheels.source(KERNEL, binding="")
    assert compiles()
    installed.append("targets/x86_64-linux/include/cuda_fp8.h", b"#error unread\n")
    installed.append("bin/ptxas", b"")
    os.utime(installed.cxx, (1, 1))
    monkeypatch.setenv("CUDA_HOME", str(installed.cuda.rename(installed.cuda.with_name("moved"))))
    gcc = installed.cxx.parents[1]
    monkeypatch.setenv("CXX", str(gcc.rename(gcc.with_name("gnu")) / "bin/g++"))
    site = shutil.copytree(wheels.root, wheels.root.with_name("other site"))
    monkeypatch.syspath_prepend(site)
    assert not compiles()


def test_a_changed_flag_or_own_header_is_a_miss(wheels, results):
    def value(header, **unit):
        text = '#include "a/b.h"\nextern "C" int value() { return A + B; }'
        wheels.source(text, files={"a/b.h": header}, **unit)
        return cubinet.Library(wheels.package).load("k").value()

    assert value("#define A 1", copts=["-DB=10"]) == 11
    assert value("#define A 2", copts=["-DB=10"]) == 12
    assert value("#define A 2", copts=["-DB=20"]) == 22
    assert value("#define A 1", copts=["-DB=10"]) == 11
    assert len(results()) == 3


def test_locked_and_installed_results_lie_side_by_side(wheels, installed, compiles, monkeypatch):
    wheels.source()
    for toolkit, expected in [("installed", True), ("locked", True), ("", False), ("13.0", False)]:
        monkeypatch.setenv("CUBINET_JIT_TOOLKIT", toolkit)
        assert compiles() == expected


def test_another_version_of_the_driver_code_is_a_miss(wheels, python, results, tmp_path):
    wheels.source()
    copy = shutil.copytree(Path(cubinet.__file__).parent, tmp_path / "copy/cubinet")
    path = os.pathsep.join([str(copy.parent), *sys.path])
    cubinet.Library(wheels.package).load("k")
    python("library.load('k')", PYTHONPATH=path)
    assert len(results()) == 1
    with (copy / "vendors/cuda/compile/flags.py").open("a") as file:
        file.write("# changed\n")
    python("library.load('k')", PYTHONPATH=path)
    assert len(results()) == 2


def test_the_store_heals(wheels, python, results, store):
    wheels.source()
    load = "print(library.load('k').value())"
    assert python(load) == "7"
    (module,) = results()
    intact = module.read_bytes()
    shutil.rmtree(memo := Path(store.entries, "jit-digests-v1"), ignore_errors=True)
    write(memo / "digests.json", b"[[")
    for harm, file in [(flip, module), (truncate, module.with_name("record.json"))]:
        harm(file)
        assert "JitDisabledError" in python.start(load, CUBINET_DISABLE_JIT="1").communicate()[1]
        output, errors = python.start(load).communicate()
        assert (output, "is damaged" in errors) == ("7\n", True)
        assert [path.read_bytes() for path in results()] == [intact]
