import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cubinet.core.errors import InputError
from cubinet.vendors.cuda import commands
from cubinet.vendors.cuda.graph import gencode_list
from cubinet.vendors.cuda.graph.gencodes import choose, runs_on, toolkit_archs
from gencode_cases import ACCEPTED, REFUSED, spell


@pytest.mark.parametrize(("text", "expected"), ACCEPTED.items())
def test_spellings(text, expected):
    assert spell(gencode_list.parse(text, "13.0", toolkit_archs("13.0"))) == expected


@pytest.mark.parametrize(("text", "cuda", "words"), REFUSED, ids=lambda value: str(value)[:24])
def test_refusals(text, cuda, words):
    with pytest.raises(InputError) as error:
        gencode_list.parse(text, cuda, toolkit_archs(cuda))
    assert all(word in str(error.value) for word in words), error.value


@settings(derandomize=True, max_examples=200, database=None)
@given(st.data())
def test_order_and_separators_do_not_matter(data):
    usable = [target for target in toolkit_archs("13.0") if not target.endswith("f")]
    names = data.draw(st.lists(st.sampled_from(usable), min_size=1, max_size=6))
    separator = data.draw(st.sampled_from([";", " ", ",", ", ", "\r\n", " ; "]))
    shuffled = separator.join(f"SM_{name}" for name in data.draw(st.permutations(names)))
    assert list(gencode_list.parse(shuffled)) == list(gencode_list.parse(";".join(names)))


@pytest.mark.parametrize(
    ("name", "devices"),
    [
        ("sm_80", [80, 86, 89]),
        ("sm_86", [86, 89]),
        ("sm_87", [87]),
        ("sm_90a", [90]),
        ("sm_100", [100, 103]),
        ("sm_100a", [100]),
        ("sm_100f", [100, 103]),
        ("sm_120f", [120, 121]),
        ("compute_89", [89, 90, 100, 101, 103, 110, 120, 121]),
        ("compute_90a", [90]),
        ("compute_100f", [100, 103]),
    ],
)
def test_what_runs_on_what(name, devices):
    every = [75, 80, 86, 87, 89, 90, 100, 101, 103, 110, 120, 121]
    assert [d for d in every if runs_on(name, d)] == devices


def test_orin_runs_the_desktops_cubins_from_cuda_13_2_on():
    def on_orin(cuda):
        return [t for t in ("75", "80", "86", "87", "89") if runs_on(f"sm_{t}", 87, cuda)]

    assert on_orin((13, 0)) == ["87"]
    assert on_orin((13, 2)) == ["80", "86", "87"]
    assert not runs_on("sm_87", 89, (13, 2))


@pytest.mark.parametrize("cuda", [None, "14.0"])
def test_targets_of_toolkits_to_come(cuda):
    assert commands.read_list("13.0f;10.7a", cuda)[0] == ["sm_107a", "sm_130f"]


def test_the_most_specific_cubin_wins_and_then_ptx():
    images = gencode_list.parse("8.0;8.6+PTX;10.0f;10.0a")
    chosen = {device: str(choose(images, device)) for device in (75, 80, 89, 90, 100, 103)}
    assert chosen == {
        75: "None",
        80: "sm_80",
        89: "sm_86",
        90: "compute_86",
        100: "sm_100a",
        103: "sm_100f",
    }
