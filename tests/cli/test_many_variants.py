"""No command walks all the variants that a kernel declares."""

import itertools
import json
import random
import subprocess
import sys

import pytest

from cubinet.core.manifest import Kernel
from cubinet.loader import params

LAST = dict.fromkeys("abcdef", 99)


@pytest.fixture
def vast(wheels):
    """A million million variants, less the first hundredth. The last one is prebuilt."""
    wheels.kernel(**{name: list(range(100)) for name in LAST})
    wheels.kernels["k"] = wheels.kernels["k"]._replace(exclude=[{"a": 0}])
    wheels.write_index()
    wheels.build(params=LAST)
    return wheels.package


def test_doctor_examines_some_and_the_prebuilt_among_them(cli, vast):
    (kernel,) = json.loads(cli("doctor", vast, "--json")[1])["libraries"][0]["kernels"]
    assert (kernel["declared"], len(kernel["variants"])) == (99 * 10**10, 500)
    assert [each["params"] for each in kernel["variants"] if each["outcome"] == "load"] == [LAST]


def test_doctor_says_what_it_left_and_can_examine_all(cli, wheels):
    wheels.kernel(n=list(range(501)))
    assert "k: 1 further variants were not examined" in cli("doctor", wheels.package)[1]
    assert "k: 489 more variants" in cli("doctor", wheels.package, "--all")[1]


def test_list_and_prefetch_count(cli, vast):
    assert f"1 of {99 * 10**10} variants prebuilt" in cli("list", vast)[1]
    expected = f"{99 * 10**10 - 1} variants are not prebuilt, such as k(a=1, b=0,"
    assert expected in cli("prefetch", vast)[1]


def test_prebuild_asks_for_values(cli, vast):
    status, _, errors = cli("prebuild", vast)
    assert status == 2
    assert "990,000,000,000 variants pass the limit of 100,000" in errors
    assert "1 already there" in cli("prebuild", vast, *(f"{name}=99" for name in LAST))[1]


def test_the_pytest_plugin_leaves_them_to_the_tests(vast, tmp_path, monkeypatch):
    monkeypatch.delenv("CUBINET_DISABLE_JIT")
    suite = tmp_path / "test_it.py"
    suite.write_text(f"import pytest\n@pytest.mark.cubinet({vast!r})\ndef test(): ...")
    command = [sys.executable, "-m", "pytest", "-p", "cubinet.pytest_plugin", suite]
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert "1 passed" in done.stdout
    assert "pass the limit" in done.stderr


def test_counting_and_walking_agree_with_the_whole_product():
    draw = random.Random(1)
    declared = {"a": [1, True, 2], "b": ["x", "y"], "c": [0, False, 0.5]}
    every = [dict(zip(declared, v, strict=True)) for v in itertools.product(*declared.values())]
    for _ in range(200):
        exclude = [
            {name: draw.choice(declared[name]) for name in draw.sample("abc", draw.randint(1, 3))}
            for _ in range(draw.randint(0, 4))
        ]
        kept = [
            variant
            for variant in every
            if not any(all(variant[name] is v for name, v in each.items()) for each in exclude)
        ]
        kernel = Kernel("k", "c", "", declared, [], exclude=exclude)
        assert repr(list(params.variants(kernel))) == repr(kept)
        assert params.count(kernel) == len(params.among(kernel, every)) == len(kept)
