"""`cubinet wrap` around a plain build.ninja."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from sass import cuobjdump
from wrap.project import CUBINET, gxx, outline, toolkit

RULES = """
compiler = @CXX@
rule cuda
  command = nvcc -MD -MF $out.d $gencodes -Xcompiler -fPIC $flags -c $in -o $out
  depfile = $out.d
  deps = gcc
rule host
  command = $compiler -MD -MF $out.d -fPIC $flags -c $in -o $out
  depfile = $out.d
  deps = gcc
rule long
  command = @CXX@ @$out.rsp -o $out
  rspfile = $out.rsp
  rspfile_content = -fPIC $flags -c $in
rule copy
  command = cp $in $out
rule link
  command = nvcc -ccbin @CXX@ $gencodes -Xcompiler -fPIC -shared $in -o $out
"""
SMALL = {
    "setup.py": "",
    "include/value.h": "#define VALUE 3\n",
    "include/unreached.h": "",
    "src/k.cu": """
        #include <value.h>
        __global__ void fill(int* x) { *x = VALUE; }
        extern "C" int value() { return VALUE; }
    """,
    "build/gencodes": "gencodes = -gencode arch=compute_80,code=sm_80\n",
    "build/build.ninja": f"""include gencodes{RULES}
build k.o: cuda ../src/k.cu
  flags = -I../include
build m.so: link k.o
""",
}


# A source that takes far longer to compile than any test may, and its flags.
ENDLESS = """
    constexpr long spin() { long n = 0; while (n >= 0) n = (n + 1) % 7; return n; }
    static_assert(spin());
"""
NO_LIMITS = "-fconstexpr-loop-limit=2000000000 -fconstexpr-ops-limit=2000000000"


def host_project(project, source, flags=""):
    manifest = f"{RULES}build a.o: host a.cpp\n  flags = {flags}\nbuild m.so: link a.o\n"
    return project.write({"a.cpp": source, "build.ninja": manifest})


def running(project, name=""):
    """The command lines of the processes in the project and in its store."""
    folders = (str(project.root), str(project.store))
    found = (process.info for process in psutil.process_iter(["cwd", "name", "cmdline"]))
    own = (p for p in found if p["name"].startswith(name) and (p["cwd"] or "").startswith(folders))
    return [" ".join(process["cmdline"] or ()) for process in own]


def dependencies(project):
    """As ninja has recorded them, for each object."""
    blocks = project.run("ninja -C build -t deps").strip().split("\n\n")
    return {
        block.partition(":")[0]: {
            os.path.realpath(project.root / "build" / line.strip())
            for line in block.split("\n")[1:]
        }
        for block in blocks
    }


def test_the_result_is_that_of_the_build_itself(project, tmp_path):
    project.write(
        {
            "include/scale.h": "#pragma once\n__device__ float scale(float);\n",
            "src/scale.cu": """
                #include "../include/scale.h"
                __device__ float scale(float x) { return x * FACTOR; }
            """,
            "src/use.cu": """
                #include <scale.h>
                namespace { __global__ void use(float* x) { *x = scale(*x); } }
                extern "C" void launch(float* x) { use<<<1, 1>>>(x); }
            """,
            "src/made.cu.in": """
                #include "made.h"
                __global__ void made(int* x) { int unused; *x = MADE + __CUDA_ARCH_LIST__; }
                extern "C" int made_value() { return MADE; }
            """,
            "src/made.h.in": "#define MADE 7\n",
            "src/plain.c": "int from_c(void) { int class = 5; return class; }\n",
            "src/long.cpp": 'extern "C" int length() { return sizeof TEXT; }\n',
            "src/by_nvcc.cpp": 'extern "C" int by_nvcc() { return 2; }\n',
            "build/factor.rsp": "-DFACTOR=2.5f\n",
            "build/build.ninja": f"""gencodes = -gencode arch=compute_80,code=[sm_80,sm_86]{RULES}
build scale.o: cuda ../src/scale.cu
  flags = -rdc=true -Xcompiler -ffile-prefix-map=/build=. --options-file factor.rsp
build use.o: cuda ../src/use.cu
  flags = -rdc=true -I ../include --threads 2
build made/made.h: copy ../src/made.h.in
build made/made.cu: copy ../src/made.cu.in
build made.o: cuda made/made.cu || made/made.h
  gencodes = -arch=sm_80
build plain.o: host ../src/plain.c
  compiler = @CC@
  flags = -ffile-prefix-map=/build=.
build long.o: long ../src/long.cpp
  flags = '-DTEXT="a b"'
build by_nvcc.o: cuda ../src/by_nvcc.cpp
build m.so: link scale.o use.o made.o plain.o long.o by_nvcc.o
""",
        }
    )
    plain = project.copy(tmp_path / "plain")
    plain.run("ninja -C build")
    said = project.wrap("ninja -C build", taken=6)
    assert re.search(r'^made/made.cu\(2\): warning #177-D: variable "unused"', said, re.MULTILINE)
    ours, theirs = (outline(each.root / "build/m.so") for each in (project, plain))
    assert ours == theirs and set(ours["sass"]) == {"sm_80", "sm_86"}
    assert "sm_80.ptx" in cuobjdump("-lptx", project.root / "build/made.o")
    values = {"made_value": 7, "from_c": 5, "length": 4, "by_nvcc": 2}
    assert {name: project.call("build/m.so", name) for name in values} == values
    assert project.files() == plain.files()

    for name, files in dependencies(plain).items():
        expected = {file.replace(str(plain.root), str(project.root)) for file in files}
        # nvcc leaves out the headers that its own generated code includes.
        listed = dependencies(project)[name]
        assert expected <= listed and all("/cuda-13.0-" in file for file in listed - expected)
    assert "no work to do" in project.run("ninja -C build")
    project.write({"src/made.h.in": "#define MADE 8\n"})
    project.wrap("ninja -C build", taken=1)
    assert project.call("build/m.so", "made_value") == 8
    project.write({"src/made.h.in": "#define MADE 9\n"})
    assert "[3/3]" in project.run("ninja -C build")
    assert project.call("build/m.so", "made_value") == 9
    assert "the command compiled nothing" in project.wrap("ninja -C build")


def test_another_path_or_gencode_list_hits(project, tmp_path):
    other = project.write(SMALL).copy(tmp_path / "elsewhere/checkout")
    project.wrap("ninja -C build", taken=1)
    other.write({"include/unreached.h": "#error\n"})
    other.wrap("ninja -C build", taken=1)
    assert not other.misses()
    assert (other.root / "build/k.o").read_bytes() == (project.root / "build/k.o").read_bytes()

    hopper = "-gencode=arch=compute_90a,code=sm_90a"
    other.write({"build/gencodes": SMALL["build/gencodes"].replace("\n", f" {hopper}\n")})
    other.wrap("ninja -C build", taken=1)
    assert other.misses() == {("CudaPtx", "compute_90a"): 1, ("CudaCubin", "sm_90a"): 1}
    assert set(outline(other.root / "build/m.so")["sass"]) == {"sm_80", "sm_90a"}
    other.write({"build/gencodes": f"gencodes = {hopper}\n"})
    other.wrap("ninja -C build", taken=1)
    assert not other.misses()
    assert set(outline(other.root / "build/m.so")["sass"]) == {"sm_90a"}

    other.write({"include/value.h": "#define VALUE 4\n"})
    other.wrap("ninja -C build", taken=1)
    assert other.call("build/m.so", "value") == 4
    assert other.run(f"{CUBINET} why").splitlines()[1] == "header include/value.h: changed"

    (other.root / "build/k.o").unlink()
    other.write({"include/value.h": "#define VALUE FROM_VARIABLE\n"})
    other.wrap("ninja -C build", taken=1, NVCC_APPEND_FLAGS="-DFROM_VARIABLE=5")
    assert other.call("build/m.so", "value") == 5


def test_all_that_the_compiler_reads_is_in_the_key(project, tmp_path):
    """The compiler is a copy here, so that its own files can change."""
    prefix = shutil.copytree(gxx().parents[1], tmp_path / "gcc", copy_function=os.link)
    project.env["PATH"] = f"{prefix}/bin:{project.env['PATH']}"
    source = """
        #if __has_include(<optional.h>)
        #include <optional.h>
        #else
        #define OPTIONAL 0
        #endif
        #include <package.h>
        extern "C" int value() { return PACKAGE + OPTIONAL; }
    """
    host_project(project, source, "-isystem $$PACKAGE")

    def build(venv, **variables):
        folder = tmp_path / venv / "lib/site-packages/package/include"
        host_project(project, source, f"-isystem {folder}")
        (project.root / "a.o").unlink(missing_ok=True)
        project.wrap("ninja", taken=1, **variables)
        return project.call("m.so", "value"), sum(project.misses().values())

    def write(path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    for venv, value in {"one": 1, "two": 1, "three": 2}.items():
        header = tmp_path / venv / "lib/site-packages/package/include/package.h"
        write(header, f"#define PACKAGE {value}\n")
    assert [build("one"), build("two"), build("three")] == [(1, 1), (1, 0), (2, 1)]
    write(tmp_path / "more/optional.h", "#define OPTIONAL 10\n")
    assert build("one", CPATH=str(tmp_path / "more")) == (11, 1)
    (system,) = prefix.glob("*/sysroot/usr/include")
    write(system / "optional.h", "#define OPTIONAL 20\n")
    assert build("one") == (21, 1)
    write(system / "optional.h", "#define OPTIONAL 30\n")
    assert build("one") == (31, 1)
    (compiler,) = prefix.glob("libexec/**/cc1plus")
    content = compiler.read_bytes()
    compiler.unlink()
    compiler.write_bytes(content + b"\0")
    compiler.chmod(0o755)
    assert build("one") == (31, 1)


def test_a_header_that_one_compile_copies_stays_linked_for_another(project, tmp_path):
    """To g++ the toolkit's folder is one like any other, while nvcc reads it in place."""
    cuda = shutil.copytree(toolkit(), tmp_path / "cuda")
    manifest = f"""{RULES}
gencodes = -gencode arch=compute_80,code=sm_80
build a.o: host a.cpp
  flags = -I{cuda}/targets/x86_64-linux/include
build k.o: cuda k.cu || a.o
"""
    sources = {"a.cpp": "#include <vector_types.h>\n", "k.cu": "__global__ void shared() {}\n"}
    project.write({"build.ninja": manifest, **sources})
    project.env["PATH"] = f"{cuda}/bin:{project.env['PATH']}"

    def changed():
        return {path: path.stat().st_ctime_ns for path in cuda.rglob("*")}

    before = changed()
    project.wrap("ninja k.o", taken=2)
    assert changed() == before
    (project.root / "k.o").unlink()
    project.wrap("ninja k.o", taken=1)
    assert not project.misses()


def test_a_header_that_changes_during_the_build_is_seen(project):
    """With one job, the second compile is done ahead, and then its header is written again."""
    project.write(
        {
            "a.cpp": "int first;\n",
            "b.cpp": '#include "made.h"\nextern "C" int value() { return MADE; }\n',
            "made.h": "#define MADE 1\n",
            "made.in": "#define MADE 2\n",
            "build.ninja": f"""{RULES}
build a.o: host a.cpp
build made.h: copy made.in || a.o
build b.o: host b.cpp || made.h
build m.so: link b.o
""",
        }
    )
    said = project.wrap("ninja -j1", taken=2)
    assert re.findall(r"building (\d)", said) == ["2", "1"]
    assert project.call("m.so", "value") == 2


def test_cubs_namespace_is_that_of_nvcc(project, tmp_path):
    """So an object links with one that nvcc made, and other gencodes share nothing with it."""
    project.write(
        {
            "shared.h": """
                #include <cub/util_namespace.cuh>
                CUB_NAMESPACE_BEGIN
                struct Box { int value; };
                inline int& state() { static int count; return count; }
                CUB_NAMESPACE_END
                int open(cub::Box);
                __global__ void take(cub::Box);
            """,
            "a.cu": """
                #include "shared.h"
                __global__ void take(cub::Box) {}
                int open(cub::Box box) { return box.value + ++cub::state(); }
            """,
            "b.cu": """
                #include "shared.h"
                extern "C" const char* date() { return __DATE__; }
                extern "C" int value() { return open({10}) + ++cub::state(); }
            """,
            "build.ninja": f"""gencodes = -gencode arch=compute_80,code=sm_80{RULES}
build a.o: cuda a.cu
build b.o: cuda b.cu
build m.so: link a.o b.o
""",
        }
    )
    plain = project.copy(tmp_path / "plain")
    plain.run("ninja")
    said = project.wrap("ninja")
    assert re.search(
        r"took 1 of 2 .*\n  b.cu: the command reaches .*b.cu, which uses __DATE__", said
    )
    assert project.call("m.so", "value") == 13
    ours = outline(project.root / "m.so")
    assert ours == outline(plain.root / "m.so")
    assert any(re.search(r"_SM_800\d+state", name) for name in ours["exports"])

    manifest = (project.root / "build.ninja").read_text().replace("_80", "_90")
    project.write({"build.ninja": manifest.replace("m.so", "n.so")}).wrap("ninja")
    both = "from ctypes import *; print(*(CDLL(f'./{n}.so', RTLD_GLOBAL).value() for n in 'mnm'))"
    assert project.run(shlex.join([sys.executable, "-c", both])) == "13 13 17\n"


def test_a_command_that_cannot_be_taken_runs_as_it_is(project):
    sources = {f"{name}.cpp": f"int {name};\n" for name in "abcdef"}
    project.write(
        sources
        | {
            "script/g++": '#!/bin/sh\nexec @CXX@ -O1 "$@"\n',
            "build.ninja": """
                rule run
                  command = $line -c $in -o $out
                build a.o: run a.cpp
                  line = @CXX@ -march=native
                build b.o: run b.cpp
                  line = true && @CXX@
                build c.o: run c.cpp
                  line = script/g++
                build d.o: run d.cpp
                  line = @CXX@ --coverage
                build f.o: run f.cpp
                  line = @CXX@ -DBUILT=__TIME__
            """,
        }
    )
    (project.root / "script/g++").chmod(0o755)
    said = project.wrap(f"sh -c 'ninja && {gxx().name} -c e.cpp'")
    assert "took 0 of 6 compiles; 6 ran as the build wrote them" in said
    reasons = [
        "-march=native",
        "more than one plain run",
        "a script",
        "-coverage",
        "not started by",
    ]
    for name, reason in zip("abcdef", [*reasons, "__TIME__"], strict=True):
        assert re.search(rf"  {name}.cpp: the command .*{reason}", said), said
        assert (project.root / f"{name}.o").exists()
    assert (project.root / "d.gcno").exists()


def test_an_error_is_the_compilers_own(project):
    host_project(project, "\nint broken = ;\n")
    said = project.wrap("sh -c 'ninja || exit 7'", status=7)
    assert re.search(r"FAILED: .*a.o.*\n.*\na.cpp:1:14: error: expected", said)
    assert not (project.root / "a.o").exists()


def test_an_error_does_not_wait_for_the_compiles_after_it(project):
    """Not even in a shell's background job, which ignores SIGINT."""
    manifest = f"""flags = {NO_LIMITS}{RULES}
build a.o: host a.cpp
build b.o: host b.cpp || a.o
"""
    project.write({"a.cpp": "int broken = ;\n", "b.cpp": ENDLESS, "build.ninja": manifest})
    said = project.run(f"{CUBINET} wrap -- ninja & wait $!", status=1, MAX_JOBS="2")
    assert "building 2 compiles" in said and "a.cpp:1:14: error: expected" in said
    assert running(project, "cc1plus") == []


def test_the_compiles_after_one_that_failed_only_in_bazel_are_taken(project):
    """Ahead of ninja, the second source lacks its header."""
    manifest = f"""{RULES}
build a.o: host a.cpp
build b.h: copy b.in || a.o
build b.o: host b.cpp || b.h
build c.o: host c.cpp || b.o
build m.so: link a.o b.o c.o
"""
    value = 'extern "C" int value() { return VALUE; }\n'
    project.write({"a.cpp": "int a;\n", "b.cpp": f'#include "b.h"\n{value}', "c.cpp": "int c;\n"})
    project.write({"b.in": "#define VALUE 4\n", "build.ninja": manifest}).wrap("ninja", taken=3)
    assert project.call("m.so", "value") == 4


def test_a_build_goes_on_without_ptrace(project):
    """The inner `wrap` is refused, since a process can have only one tracer."""
    said = project.wrap(f"{CUBINET} wrap -- sh -c 'echo built; exit 5'", status=5)
    assert "nothing is cached, since this system refuses ptrace" in said and "built" in said


def test_a_build_goes_on_without_bazel(project):
    host_project(project, 'extern "C" int value() { return 6; }\n')
    said = project.wrap("ninja", CUBINET_DISK_CACHE_SIZE="banana")
    assert "warning: CUBINET_DISK_CACHE_SIZE is 'banana'" in said and "took 0 of 1" in said
    assert project.call("m.so", "value") == 6


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("", 2, "name the command"),
        ("--jobs 2 -- true", 2, "there is no option --jobs"),
        ("-- no-such-program", 127, "cannot run no-such-program"),
        ("sh -c 'kill -TERM $$'", 143, "compiled nothing"),
        ("--help", 0, "usage: cubinet wrap -- COMMAND"),
    ],
)
def test_the_exit_code(project, line, status, message):
    assert message in project.run(f"{CUBINET} wrap {line}", status)


@pytest.mark.parametrize(
    "number, send",
    [(signal.SIGINT, os.killpg), pytest.param(signal.SIGTERM, os.kill, marks=pytest.mark.full)],
)
def test_a_signal_leaves_nothing_running(project, number, send):
    host_project(project, ENDLESS, NO_LIMITS)
    child = subprocess.Popen(
        [*shlex.split(CUBINET), "wrap", "sh", "-c", "ninja; true"],
        cwd=project.root,
        env=project.env,
        start_new_session=True,
    )
    deadline = time.monotonic() + 120
    while not any("-fconstexpr" in line for line in running(project, "cc1plus")):
        assert time.monotonic() < deadline and child.poll() is None
        time.sleep(0.1)
    send(child.pid, number)
    assert child.wait(60) == 128 + number
    assert running(project) == []
    assert not (project.root / "a.o").exists()


def test_the_store_may_be_named_by_a_relative_path(project):
    host_project(project, 'extern "C" int value() { return 8; }\n')
    store = os.path.relpath(project.store, project.root)
    project.wrap("ninja", taken=1, CUBINET_CACHE_DIR=store, CUBINET_DISK_CACHE="cache")
    assert (project.root / "cache/ac").is_dir()
    assert not any(path.is_dir() for path in project.store.glob("wrap/0/[c.]*"))


def test_more_warnings_than_a_pipe_holds(project):
    """Ninja must read them while it starts its other commands."""
    names = [f"s{number}" for number in range(6)]
    noisy = "".join(f"#warning {line} {'x' * 200}\n" for line in range(600))
    manifest = RULES + "".join(f"build {name}.o: host {name}.cpp\n" for name in names)
    project.write({f"{name}.cpp": noisy for name in names} | {"build.ninja": manifest})
    said = project.wrap("ninja -j3", taken=6)
    assert said.count("warning: #warning 599 ") == 6
