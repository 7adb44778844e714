import ctypes

import pytest

from cubinet.core.errors import CubinetError, InputError
from cubinet.core.recipe import Unit
from cubinet.vendors.cuda.compile import flags


def unit(*copts, **fields):
    return Unit(":k", "k.cu", [], "cu", copts=list(copts), **fields)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (["-Xptxas -v", " -lineinfo ", ""], ["-Xptxas", "-v", "-lineinfo"]),
        (['-DTEXT="a b"', '-DMORE="a -b"'], ['-DTEXT="a b"', '-DMORE="a -b"']),
        (["-DA -DB"], ["-DA", "-DB"]),
        (
            ["-DNUM=(5 - 2)", "-DN=5 - 2", "-DM=(a -b)"],
            ["-DNUM=(5 - 2)", "-DN=5 - 2", "-DM=(a -b)"],
        ),
        (["-D NUM=(5 - 2)", "-D", "N=1 + 2"], ["-D", "NUM=(5 - 2)", "-D", "N=1 + 2"]),
        (["-DNUM=(5 - 2) -DB"], ["-DNUM=(5 - 2)", "-DB"]),
        (["--define-macro=N=(5 - 2)"], ["--define-macro=N=(5 - 2)"]),
        (["-Ia dir", "-include", "a b.h"], ["-Ia dir", "-include", "a b.h"]),
        (["-include 'a b.h'", """'-DT="a"'"""], ["-include", "a b.h", '-DT="a"']),
        (["-Xcompiler", "-Wall -Wextra"], ["-Xcompiler", "-Wall -Wextra"]),
        (["-Xptxas", "-o", "-Xptxas=-t"], ["-Xptxas", "-o", "-Xptxas=-t"]),
        (["--threads", "4", "-t8", "--threads=0", "-t 2"], []),
        (["-rdc=false"], ["-rdc=false"]),
    ],
)
def test_flags_as_typed(typed, words):
    assert flags.for_compile(unit(*typed)) == ["-x", "cu", *words, "-std=c++17"]


def test_the_users_standard_replaces_the_default():
    assert flags.for_compile(unit("--std", "c++20")) == ["-x", "cu", "--std", "c++20"]


@pytest.mark.parametrize(
    "flag", ["-arch=native", "-ccbin /usr/bin/g++", "-optf x", "-I 'a", "-MD", "--keep", "-ptx"]
)
def test_refusals(flag):
    with pytest.raises(InputError):
        flags.for_compile(unit(flag))


@pytest.mark.parametrize("flag", ["-Xlinker -s", "-Xfatbin=-compress-all", "-lcuda", "-rdc=true"])
def test_flags_that_cannot_differ_by_gencode(flag):
    with pytest.raises(InputError, match="move it from `gencode_copts`"):
        flags.for_compile(unit(), [flag])


def test_one_module_has_one_runtime():
    with pytest.raises(InputError, match="-cudart static, and another source"):
        flags.for_link([unit("--cudart=shared"), unit("-cudart static")])


@pytest.mark.parametrize(
    ("fields", "optimized"),
    [
        ({}, 1),
        ({"host_copts": ["-O0"]}, 0),
        ({"copts": ["-Xcompiler=-O0"]}, 0),
        ({"copts": ["--optimize 0"]}, 0),
        ({"copts": ["-G"]}, 0),
        ({"copts": ["-Ofc max", "-Xptxas -O1"]}, 1),
    ],
    ids=str,
)
def test_host_code_is_optimized_unless_a_flag_says_otherwise(build, fields, optimized):
    source = "inline int g(int x) { return __builtin_constant_p(x); }\n"
    module, _ = build({"k.cpp": source + 'extern "C" int f() { return g(1); }'}, **fields)
    assert ctypes.CDLL(module).f() == optimized


def test_gccs_spellings(build):
    files = {"k.cpp": 'extern "C" int f() { return PRE * NUM; }', "pre.h": "#define PRE 7"}
    module, _ = build(files, copts=["-DNUM=(5 - 2)"], host_copts=["--include pre.h"])
    assert ctypes.CDLL(module).f() == 21


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"host_copts": ["-MMD"]}, "tracks the headers itself"),
        ({"host_copts": ["-Wp,-MD,x.d"]}, "tracks the headers itself"),
        ({"host_copts": ["@flags"]}, "flags"),
        ({"copts": ["-Xcompiler=-O1,-march=native"]}, "name a CPU"),
        ({"host_copts": ["-gsplit-dwarf", "-g"]}, "write host.dwo"),
        ({"host_copts": ["-fstack-usage"]}, "write host.su"),
        ({"linkopts": ["-Wl,-Map=k.map"]}, "write k.map"),
        ({"arch_defines": {"TILE=64": ["75"], "TILE=128": ["80"]}}, "both TILE=128 and TILE=64"),
    ],
    ids=str,
)
def test_no_flag_is_dropped(build, fields, message):
    with pytest.raises(CubinetError, match=message):
        build({"k.cpp": 'extern "C" void f() {}'}, **fields)
