"""What the scan keeps. `differential/test_headers.py` holds it to gcc on random trees."""

import ctypes
import os

import pytest

from cubinet.build.scan import includes
from cubinet.build.scan.lookup import Declared
from cubinet.build.scan.reach import Reach, Search
from cubinet.build.scan.summary import Summary
from cubinet.build.scanned import Scanned
from cubinet.core.errors import CubinetError, InputError
from differential import steps

HEADERS = ["inc/a.h", "inc/b.h", "inc/tune/h100.h", "inc/tune/sm90.h", "src/a.h", "src/c.h"]


@pytest.fixture
def reached(write):
    def reached(source, names=(), defines=(), files=(), tree=None):
        write({**dict.fromkeys(HEADERS, ""), **dict(files), "tree/t.h": tree or ""})
        with open("src/k.cu", "w", newline="") as file:
            file.write(source)
        paths = ["src/k.cu", *HEADERS, *dict(files)]
        search = Search(["inc"], [*names], [*defines], [Summary.of("tree", [])])
        reach = Reach(Declared({path: path for path in paths}, []), search)
        reach.add("src/k.cu")
        return sorted(reach.layout().files.keys() - {"src/k.cu"})

    return reached


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('#include "a.h"', ["inc/a.h", "src/a.h"]),
        ("#if 0\n#  include <b.h>\n#endif", ["inc/b.h"]),
        ('\ufeff#include\t"../inc/./b.h"\r\n', ["inc/b.h"]),
        ('/* x */ # /* y\n */ inc\\\nlude "c.h"', ["src/c.h"]),
        ('// #include "a.h"\n/* #include SOMETHING\n#include "a.h"\n*/', []),
        ('auto s = "/*";\n#include "c.h"\nauto t = "*/";', ["src/c.h"]),
        ('auto s = R"x(")\n/*)x";\n#include "c.h"\n/**/', ["src/c.h"]),
        ("int n = 1'000; char c = '\"'; /*\n*/\n#include \"c.h\"", ["src/c.h"]),
        ('#if 0\n#error can\'t use tune/*.h\n#endif\n#include "c.h"\n/**/', ["src/c.h"]),
        ('??=include "c.h"', ["src/c.h"]),
        ("#if __has_include(<b.h>) && __has_include(<none.h>)", ["inc/b.h"]),
        ('#define ONE TWO\n#define TWO "c.h"\n#include ONE', ["src/c.h"]),
        ("#define Q(x) #x\n#include Q(b.h)", ["inc/b.h"]),
        ("#define GPU h100\n#define T <tune/GPU.h>\n#if __has_include(T)", ["inc/tune/h100.h"]),
        ("#define H(x) __has_include(<tune/x.h>)\n#if H(sm90)", ["inc/tune/sm90.h"]),
        ("#define C(a, b) <tune/a##b.h>\n#include C(sm, 90)", ["inc/tune/sm90.h"]),
        ("#define C(a) <tune/sm##a.h>\n#include C(__CUDA_ARCH__)", HEADERS),
        ("#include __FILE__", HEADERS),
        ("#define LOOP LOOP\n#include LOOP\n#include UNDEFINED", []),
        ('#pragma GCC dependency "c.h"', ["src/c.h"]),
        (r'_Pragma("GCC dependency \"c.h\"")', ["src/c.h"]),
        (r'asm(".incbin \"src/c.h\"");', ["src/c.h"]),
        (r'asm(".incbin \"src/" NAME "\"");', HEADERS),
        ("options.include = 1; options.include(2);", []),
    ],
)
def test_directives(reached, source, expected):
    assert reached(source) == expected


def test_the_command_line_and_trees_reach_too(reached):
    files = {"inc/b.h": '#include "src/c.h"'}
    assert reached("", names=["b.h"], files=files) == ["inc/b.h", "src/c.h"]
    probe = "#define S(x) #x\n#define STR(x) S(x)\n#if __has_include(STR(CONFIG))"
    assert reached("", tree=probe) == []
    assert reached("", defines=["define CONFIG b.h"], tree=probe) == ["inc/b.h"]
    assert reached("#define CONFIG tune/h100.h", tree=probe) == ["inc/tune/h100.h"]
    assert reached("#include STR(b.h)", tree=probe) == ["inc/b.h"]
    assert reached("#define HAS __has_include", tree="#if HAS(<b.h>)") == ["inc/b.h"]


def test_a_probe_outside_the_workspace_is_refused(reached):
    with pytest.raises(InputError, match=r"asks for /opt/x\.h"):
        reached('#if __has_include("/opt/x.h")')


def test_the_toolchains_macros_keep_no_header(write, tmp_path):
    headers = ["inc/reduce.h", "inc/detail/sort.h", "inc/90.h"]
    write(dict.fromkeys(["k.cu", *headers], ""))
    _, file = steps.scanned(tmp_path, "k.cu", headers, includes=["inc"])
    assert list(Scanned.read(file).whole.files) == ["k.cu"]


def test_dots_and_links_lead_where_they_do_in_the_checkout(build, write):
    write({"lib/sub/once.h": "#pragma once\nint once = 100;", "src/detail/unreached.h": ""})
    os.symlink("../lib/sub", "src/alias")
    os.symlink("../lib/sub/once.h", "src/link.h")
    source = """
        #include "alias/once.h"
        #include "link.h"
        #pragma GCC dependency "zzz.txt"
        extern "C" int f() { return once +
        #include "detail/../cfg.h"
        + 10 *
        #include "alias/../cfg.h"
        ; }
    """
    write({"src/k.cpp": source, "src/cfg.h": "1", "lib/cfg.h": "2", "src/zzz.txt": ""})
    write({"inc/cfg.h": "9", "inc/detail/x.h": "", "inc/alias/x.h": ""})
    headers = [f"{at}/{f}" for at, _, files in os.walk(".", followlinks=True) for f in files]
    fields = {"includes": ["inc"], "host_copts": ["-Werror"]}
    module, _ = steps.module("../out", ["src/k.cpp"], [path[2:] for path in headers], **fields)
    assert ctypes.CDLL(module).f() == 121


def test_nothing_lies_above_the_mirror(build):
    """Without a sandbox, the step runs in a folder that has all of the workspace's files."""
    source = 'extern "C" int f() {\n#if __has_include("../a.h")\nreturn 1;\n#endif\nreturn 0; }'
    assert ctypes.CDLL(build({"k.cpp": source, "a.h": ""})[0]).f() == 0


def test_a_way_up_from_a_link_out_of_the_workspace_is_refused(reached, write, tmp_path):
    write({"../elsewhere/sub/x.h": "", "../elsewhere/c.h": "", "src/a.h": ""})
    os.symlink(tmp_path / "elsewhere/sub", "src/out")
    assert reached('#include "out/x.h"', files={"src/out/x.h": ""}) == ["src/out/x.h"]
    with pytest.raises(InputError, match="goes up from src/out"):
        reached('#include "out/../c.h"')


def test_only_cccl_may_read_the_fixed_list(build):
    header = "// For NVIDIA's GPUs.\nint archs[] = {__CUDA_ARCH_LIST__};"
    with pytest.raises(CubinetError, match=r"csrc/cuda/k\.cuh reads __CUDA_ARCH_LIST__"):
        build({"k.cu": '#include "csrc/cuda/k.cuh"', "csrc/cuda/k.cuh": header})


def test_asking_whether_the_list_exists_is_no_reading_of_it():
    """torch's headers do that, to tell nvcc's passes from a plain compiler's."""
    tests = b"#if !defined(A) && !defined( LIST )\n#ifdef LIST\n# ifndef LIST\n#elif defined LIST\n"
    assert not includes.mentions(tests, "LIST")
    assert includes.mentions(b"#if defined(LIST) && LIST > 800\n", "LIST")
