import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cubinet.compile import reach
from cubinet.provision import parts

HEADERS = ["inc/a.h", "inc/b.h", "src/a.h", "src/c.h", "inc/unused.h"]


def reached(source, names=(), defines=(), **texts):
    def read(path):
        return (source if path == "src/k.cu" else texts.get(path[4:-2], "")).encode()

    return sorted(
        reach.closure(["src/k.cu"], HEADERS, read, ["inc"], names, defines) - {"src/k.cu"}
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('#include "a.h"', ["inc/a.h", "src/a.h"]),
        ("#if 0\n#  include <b.h>\n#endif", ["inc/b.h"]),
        ('\ufeff#include\t"../inc/./b.h"\r\n', ["inc/b.h"]),
        ('/* x */ # /* y\n */ inc\\\nlude "c.h"', ["src/c.h"]),
        ('// #include "a.h"\n/* #include SOMETHING\n*/', []),
        ('auto s = "/*";\n#include "c.h"\nauto t = "*/";', ["src/c.h"]),
        ('auto s = R"x(")/*)x";\n#include "c.h"\n/**/', ["src/c.h"]),
        ("int n = 1'000; char c = '\"'; /*\n*/\n#include \"c.h\"", ["src/c.h"]),
        ("#if __has_include(<b.h>) && __has_include(<none.h>)", ["inc/b.h"]),
        ('#define ONE TWO\n#define TWO "c.h"\n#include ONE', ["src/c.h"]),
        ("#define Q(x) #x\n#include Q(b.h)", sorted(HEADERS)),
        ("#include UNKNOWN", sorted(HEADERS)),
        ("#define LOOP LOOP\n#include LOOP", sorted(HEADERS)),
    ],
)
def test_directives(source, expected):
    assert reached(source) == expected


def test_the_command_line_and_vendored_headers_reach_too():
    assert reached("", names=["b.h"], b='#include "src/c.h"') == ["inc/b.h", "src/c.h"]
    assert reached("", defines=[("VENDOR_CONFIG", "<b.h>")]) == ["inc/b.h"]


LINES = st.sampled_from(
    [
        *(f"#include {name}" for name in ['"a.h"', "<a.h>", "<b.h>", '"../src/c.h"', "NEXT"]),
        *(f"#undef NEXT\n#define NEXT {name}" for name in ["<b.h>", '"a.h"', "Q(unused.h)"]),
        *["/* ' \" */", "// /*", '"/*"', '"//" \\', "'\"'", 'R"(/*)"', "1'0", ""],
    ]
)


@settings(
    derandomize=True,
    max_examples=150,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.lists(LINES, max_size=4), min_size=5, max_size=5))
def test_it_keeps_all_that_gcc_reads(tmp_path, bodies):
    host, lock = parts.builtin("gcc-13")
    for path, lines in zip(["src/k.cu", *HEADERS], [*bodies, []], strict=True):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text("\n".join(["#pragma once", f"// {path}", *lines, "", ""]))
    command = [host / lock.facts["cxx"], "-xc++", "-MM", "-Iinc", "-DQ(x)=#x", "-DNEXT=<a.h>"]
    gcc = subprocess.run([*command, "src/k.cu"], cwd=tmp_path, capture_output=True, text=True)
    words = gcc.stdout.replace("\\\n", " ").split()[1:]
    read = {str((tmp_path / word).resolve().relative_to(tmp_path)) for word in words}
    found = reach.closure(
        ["src/k.cu"],
        HEADERS,
        lambda p: (tmp_path / p).read_bytes(),
        ["inc"],
        [],
        [("NEXT", "<a.h>")],
    )
    assert read <= found
