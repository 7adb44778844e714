import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cubinet.bazel.command_line import CommandLine

WORDS = ["--", "-c", "opt", "build", "run", "--output_base", "--batch", "//a", "", "--x=y z"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(WORDS)))
def test_words_are_kept(words):
    assert CommandLine.parse(words).words == words


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("--batch test //a", "test"),
        ("--output_base build query //a", "query"),
        ("--output_base=x --nohome_rc run", "run"),
        ("--help", None),
        ("--output_base", None),
    ],
)
def test_the_command(text, command):
    assert CommandLine.parse(text.split()).command == command


def test_nothing_is_added_to_a_programs_arguments():
    line = CommandLine.parse(["run", "//a", "--", "x"]).with_defaults(["-k"]).with_overrides(["-s"])
    assert line.words == ["run", "--default_override=0:always=-k", "//a", "-s", "--", "x"]
