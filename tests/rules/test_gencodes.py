"""The Starlark reader of gencode lists, and the flags."""

import json
import random
import subprocess

import pytest

from cubinet.core import gencode_list
from cubinet.core.errors import InputError
from cubinet.core.gencodes import table, toolkit_targets
from cubinet.provision import parts
from gencode_cases import ACCEPTED, REFUSED, spell

PROBE = """
    load("@cubinet//cuda_rules/private:gencodes.bzl", "parse_gencodes", "supported_targets")

    def _impl(ctx):
        output = ctx.actions.declare_file("results.json")
        ctx.actions.write(output, json.encode({
            "lists": [parse_gencodes(*case) for case in json.decode(ctx.attr.lists)],
            "ranges": [supported_targets(text) for text in ctx.attr.ranges],
        }))
        return DefaultInfo(files = depset([output]))

    probe = rule(_impl, attrs = {"lists": attr.string(), "ranges": attr.string_list()})
"""


def starlark(workspace, package, lists=(), ranges=()):
    call = f"probe(name = 'p', lists = {json.dumps(list(lists))!r}, ranges = {list(ranges)!r})"
    workspace.write({"p.bzl": PROBE, "BUILD.bazel": f"load(':p.bzl', 'probe')\n{call}"}, package)
    workspace.build(f"//{package}:p")
    results = json.loads((workspace.bin / package / "results.json").read_text())
    spelled = [
        error or spell((image["name"], image["source"]) for image in images)
        for images, error in results["lists"]
    ]
    return spelled, results["ranges"]


def python(text, cuda):
    try:
        return spell(
            (str(i), source.target) for i, source in gencode_list.parse(text, cuda).items()
        )
    except InputError as error:
        return str(error)


def test_both_readers_agree(workspace, package):
    pieces = ["8.0", "86", "sm_89", "9.0a", "10.0", "100f", "compute_80", "compute_100f", "Hopper"]
    pieces += ["SM_103A", "12.0f", ";", ";", " ", ",", ",", ":", "+PTX", "-real", "-virtual", "."]
    draw = random.Random(7)
    cases = [(text, "13.0") for text in ACCEPTED] + [case[:2] for case in REFUSED]
    cases += [
        ("".join(draw.choices(pieces, k=draw.randint(1, 5))), draw.choice(["12.8", "13.0"]))
        for _ in range(4000)
    ]
    results, _ = starlark(workspace, package, cases)
    assert results[: len(ACCEPTED)] == list(ACCEPTED.values())
    assert results == [python(*case) for case in cases]


def test_support_ranges(workspace, package):
    expected = {
        ">= 8.9, <10.0": "89 90 90a",
        ">8.9<=9.0": "90 90a",
        "9.0a": "90a",
        "9.0": "90 90a",
        "SM_90A; 10.0f": "90a 100f 100a 103f 103a",
        ">=12.0f": "120f 120a 121f 121a",
    }
    _, ranges = starlark(workspace, package, ranges=expected)
    assert [" ".join(targets) for targets in ranges] == list(expected.values())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--cuda_archs=8.0;banana"], "'banana' is not a gencode; valid forms"),
        (["--cuda_archs=7.0"], "CUDA 13.0 cannot compile for '7.0'"),
        (["--cuda_version=11.8"], "there is no lock for '11.8'"),
    ],
    ids=["entry", "toolkit", "version"],
)
def test_a_bad_flag_fails_before_any_compile(workspace, package, flags, words):
    workspace.write({"BUILD.bazel": "cuda_cubins(name='k', src='k.cu')", "k.cu": ""}, package)
    build = workspace.build(f"//{package}:k", *flags, fails=True)
    assert words in build.output
    assert not build.executed


@pytest.mark.parametrize(
    "cuda",
    [
        "13.0",
        *(
            pytest.param(v, marks=pytest.mark.full)
            for v in ("12.6", "12.8", "12.9", "13.2", "13.3")
        ),
    ],
)
def test_the_table_is_what_nvcc_knows(cuda):
    nvcc = parts.builtin(f"cuda-{cuda}")[0] / "bin/nvcc"
    listed = subprocess.check_output([nvcc, "--list-gpu-code"], text=True).split()
    assert {f"sm_{target.rstrip('af')}" for target in toolkit_targets(cuda)} == set(listed)
    assert set(map(str, table()["tegra"])) <= set(" ".join(table()["toolkits"].values()).split())
