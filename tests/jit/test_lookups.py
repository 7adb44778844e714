"""A new file that a compile would find makes the stored result stale."""

import json
import logging
import subprocess

import pytest

import cubinet
from archives import archive_of
from cubinet.build.scan import includes
from cubinet.jit import lookups
from cubinet.store import digests
from jit.libraries import KERNEL
from loader.wheels import write

INCLUDE = "targets/x86_64-linux/include"
VALUE = '\nextern "C" int value() { return VALUE; }'
HAS = "#define HAS(x) __has_include(x)\n"
PROBE = "#if %s\n#define VALUE 2\n#else\n#define VALUE 1\n#endif" + VALUE


@pytest.fixture
def value(wheels, installed, python):
    """What the module returns in a new process, and whether that had to compile it."""

    def load():
        output, errors = python.start("print(library.load('k').value())").communicate()
        assert output, errors
        return int(output), "compiling" in errors

    return load


def test_a_header_that_shadows_a_system_header(wheels, installed, value):
    wheels.source("#include <sysexits.h>\n#define VALUE EX_USAGE" + VALUE)
    assert value() == (64, True)
    write(installed.cuda / INCLUDE / "unrelated.h", b"")
    assert value() == (64, False)
    header = write(installed.cuda / INCLUDE / "sysexits.h", b"#define EX_USAGE 5\n")
    assert value() == (5, True)
    header.unlink()
    assert value() == (64, False)


def test_headers_in_folders_that_flags_name(wheels, value, tmp_path):
    first, second = tmp_path / "not yet", tmp_path / "second"
    write(second / "lib/outer.h", b'#include "inner.h"\n')
    write(second / "inner.h", b"#define VALUE 1\n")
    flags = [f"'-I{first}'", f"--system-include={second}"]
    wheels.source("#include <lib/outer.h>" + VALUE, copts=flags)
    assert value() == (1, True)
    write(first / "inner.h", b"#define VALUE 2\n")
    assert value() == (2, True)
    write(second / "lib/inner.h", b"#define VALUE 3\n")
    assert value() == (3, True)


def test_a_link_that_leads_to_another_header(wheels, value, tmp_path):
    link = tmp_path / "system/alternative.h"
    link.parent.mkdir()
    wheels.source("#include <alternative.h>" + VALUE, copts=[f"-isystem={link.parent}"])
    for number in (1, 2):
        link.unlink(missing_ok=True)
        link.symlink_to(write(tmp_path / f"{number}.h", b"#define VALUE %d\n" % number))
        assert value() == (number, True)


@pytest.mark.parametrize(
    "condition", ["__has_include(<tune/h100.h>)", "__has_include(TUNE)", "__has_include(ANY)"]
)
def test_a_header_that_a_probe_would_find(wheels, installed, value, condition):
    write(installed.cuda / INCLUDE / "tune/a100.h", b"")
    # The unused definition makes the probed names uncertain, so whole folders are watched.
    macros = "#define TUNE <tune/GPU.h>\n#define ANY TUNE\n#if 0\n#define ANY __FILE__\n#endif\n"
    wheels.source(macros + PROBE % condition, defines=["GPU=h100"])
    assert value() == (1, True)
    header = write(installed.cuda / INCLUDE / "tune/h100.h", b"")
    assert value() == (2, True)
    header.unlink()
    assert value() == (1, False)


def test_a_header_that_shadows_one_of_the_toolkit(wheels, installed, results, caplog, monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_NS", 10**7)
    caplog.set_level(logging.WARNING)
    wheels.source(f"#include <cuda/std/cstdint>\n{KERNEL}", binding="")
    cubinet.Library(wheels.package).cubin("k")
    # CCCL's and gcc's own probes can all be told, so no whole folder has to be listed at a load.
    record = json.loads(results()[0].with_name("record.json").read_bytes())
    assert not [name for name in record["files"] if name.endswith("**")]
    write(installed.cuda / INCLUDE / "cuda/std/cstdint", b"#error shadowed\n")
    with pytest.raises(cubinet.CompileError, match="shadowed"):
        cubinet.Library(wheels.package).cubin("k")
    assert f"before there was a {installed.cuda}/" in caplog.text


def test_a_library_that_shadows_one_that_was_linked(wheels, installed, value, tmp_path):
    def archive(path, number):
        text = b'extern "C" int __popcountdi2(long) { return %d; }'
        source = write(tmp_path / "ext.cc", text % number)
        subprocess.run([installed.cxx, "-c", source, "-o", tmp_path / "ext.o"], check=True)
        path.write_bytes(archive_of(tmp_path / "ext.o"))

    wheels.source('extern "C" int __popcountdi2(long);\n#define VALUE __popcountdi2(7)' + VALUE)
    assert value() == (3, True)
    archive(installed.cuda / "targets/x86_64-linux/lib/libgcc.a", 9)
    assert value() == (9, True)


@pytest.mark.parametrize(
    ("source", "flags", "operands"),
    [
        ('#if __has_include(<a.h>) || __has_include_next ( "b.h" )', [], {"a.h", "b.h"}),
        ("# /* x */ elif 1 /* a\nb */ && \\\n __has_include(<a//b.h>)", [], {"a//b.h"}),
        ("#if defined(__has_include) && defined __has_include // __has_include(X)", [], set()),
        (f"{HAS}#define H HAS\n#if H(<a.h>)", [], {"a.h"}),
        ("#if __has_include(<linux/a.h>)", [], {"linux/a.h"}),
        ("#if HAS", ["-DHAS=__has_include(<a.h>)"], {"a.h"}),
        (f"{HAS}#if HAS(<t/GPU.h>)", ["-DGPU=h100"], {"t/GPU.h", "t/h100.h"}),
        (f"{HAS}#if HAS(<t/GPU.h>)", ["-D", "GPU"], {"t/GPU.h", "t/1.h"}),
        ("#define HAS(x) __has_include(<t/x.h>)\n#if HAS(a)", [], {"t/a.h"}),
        ("#define HAS(x) __has_include(#x)\n#if HAS(a.h)", [], {"a.h"}),
        ("#define APPLY(f, x) f(x)\n#if APPLY(__has_include, <a.h>)", [], {"a.h"}),
        (f"{HAS}#if HAS(<t/__CUDA_ARCH__.h>)", [], None),
        ("#if __has_include(__FILE__)", [], None),
    ],
)
def test_what_is_probed(source, flags, operands):
    assert lookups.probed([includes.directives(source.encode())], flags) == operands


def test_a_library_that_shadows_one_in_a_folder_of_linkopts(wheels, installed, value, tmp_path):
    def archive(folder, number):
        source = write(tmp_path / folder / "ext.cc", b"int ext() { return %d; }" % number)
        subprocess.run([installed.cxx, "-c", source], cwd=source.parent, check=True)
        source.with_name("libext.a").write_bytes(archive_of(source.with_suffix(".o")))

    archive("second", 1)
    linkopts = [f"-L{tmp_path}/first", f"-Wl,-L,{tmp_path}/second", "-lext"]
    wheels.source("int ext();\n#define VALUE ext()" + VALUE, linkopts=linkopts)
    assert [value(), value()] == [(1, True), (1, False)]
    archive("first", 2)
    assert value() == (2, True)
