from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from cubinet.report import names

FILLER = "cute::tuple<cute::C<1>, cutlass::layout::RowMajor>, " * 12
KERNELS = [
    f"void cutlass::device_kernel<Gemm<{FILLER}cutlass::{dtype}, {FILLER}Tile<{tile}>, {FILLER}>>()"
    for dtype, tile in product(["half_t", "bfloat16_t"], [64, 128, 1280])
]


def test_text_and_markdown_keep_the_arguments_that_differ(saved, cubinet):
    build = saved([{"name": name} for name in KERNELS])
    for form in ("text", "markdown"):
        out = cubinet("report", build, "--format", form, "--rows=4").out
        lines = [line for line in out.splitlines() if "cutlass::device_kernel<Gemm<" in line]
        assert max(map(len, lines)) < 350
        expected = [("half_t", 64), ("half_t", 128), ("half_t", 1280), ("bfloat16_t", 64)]
        for line, (dtype, tile) in zip(lines, expected, strict=True):
            assert f"cutlass::{dtype}," in line and f"Tile<{tile}>" in line


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["1, ", "12, ", FILLER, "x" * 70]), max_size=9)))
def test_different_names_stay_different(pieces):
    short = names.shorten(map("".join, pieces))
    assert len(set(short.values())) == len(short)
    assert all(text == name for name, text in short.items() if len(name) <= names.LONGEST)
