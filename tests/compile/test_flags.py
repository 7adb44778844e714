import pytest

from cubinet.compile import flags
from cubinet.core.errors import InputError


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (["-Xptxas -v", " -lineinfo ", ""], ["-Xptxas", "-v", "-lineinfo"]),
        (['-DTEXT="a b"'], ['-DTEXT="a b"']),
        (["-DA -DB"], ["-DA", "-DB"]),
        (["-Xcompiler", "-Wall -Wextra"], ["-Xcompiler", "-Wall -Wextra"]),
        (["--threads", "4", "-t8", "--threads=0", "-t 2"], []),
        (["-rdc=false"], ["-rdc=false"]),
    ],
)
def test_flags_as_typed(typed, words):
    assert flags.for_nvcc(typed, []) == [*words, "-O3", "-std=c++17"]


def test_the_users_flags_replace_the_defaults():
    assert flags.for_nvcc(["-O1", "--std", "c++20"], []) == ["-O1", "--std", "c++20"]
    assert "-O3" in flags.for_nvcc(["-Xptxas", "-O1"], [])


@pytest.mark.parametrize("flag", ["-arch=native", "-ccbin /usr/bin/g++", "-optf x", "-I 'a"])
def test_refusals(flag):
    with pytest.raises(InputError):
        flags.for_nvcc([flag], [])
