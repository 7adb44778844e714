"""The Starlark reader of gencode lists, and the flags."""

import json
import random
import subprocess

import pytest

from cubinet.core import gencode_list, support
from cubinet.core.errors import InputError
from cubinet.core.gencodes import Gencode, ask_targets, table, toolkit_targets
from cubinet.provision import parts
from gencode_cases import ACCEPTED, REFUSED, SERVED, spell

PROBE = """
    load("@cubinet//cuda_rules/private:gencodes.bzl", "parse_gencodes", "toolkit_targets")
    load("@cubinet//cuda_rules/private:support.bzl", "serve", "supported_targets")

    def _served(text, asked):
        gencodes = [struct(name = "sm_" + t, target = t, source = t, asked = t) for t in asked]
        served = serve(supported_targets(text), gencodes, "13.0", toolkit_targets("13.0"))
        return supported_targets(text), list({gencode.name: None for gencode in served})

    def _impl(ctx):
        output = ctx.actions.declare_file("results.json")
        ctx.actions.write(output, json.encode({
            "lists": [parse_gencodes(*case) for case in json.decode(ctx.attr.lists)],
            "ranges": [_served(*case) for case in json.decode(ctx.attr.ranges)],
        }))
        return DefaultInfo(files = depset([output]))

    probe = rule(_impl, attrs = {"lists": attr.string(), "ranges": attr.string()})
"""


def starlark(workspace, package, lists=(), ranges=()):
    call = f"probe(name = 'p', lists = {json.dumps(lists)!r}, ranges = {json.dumps(ranges)!r})"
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
    pieces += [
        "SM_103A",
        "10.7",
        "130f",
        "12.0f",
        ";",
        ";",
        " ",
        ",",
        ",",
        ":",
        "+PTX",
        "-real",
        "-virtual",
        ".",
    ]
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
        "SM_90A; 10.0f": "90a 100f 100a 103f 103a 107f 107a",
        ">=12.0f": "120f 120a 121f 121a",
    }
    _, ranges = starlark(workspace, package, ranges=[(text, []) for text in expected])
    assert [" ".join(support.listed(each)) for each, _ in ranges] == list(expected.values())


def test_both_readers_serve_a_list_alike(workspace, package):
    draw, targets = random.Random(7), toolkit_targets("13.0")
    cases = [(text, asked.split()) for text, asked, _ in SERVED]
    for _ in range(500):
        entries = [t + draw.choice(["", "+PTX"]) for t in draw.sample(targets, draw.randint(1, 3))]
        asked = sorted(draw.sample(targets, draw.randint(1, 4)), key=targets.index)
        cases.append((";".join(entries), asked))
    _, ranges = starlark(workspace, package, ranges=cases)
    assert [" ".join(names) for _, names in ranges[: len(SERVED)]] == [case[2] for case in SERVED]
    for (text, asked), (supports, names) in zip(cases, ranges, strict=True):
        served = support.serve(supports, map(Gencode.of, asked), "13.0", targets)
        assert list(map(str, served)) == names, (text, asked)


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
    assert list(ask_targets(str(nvcc))) == toolkit_targets(cuda)
    assert set(map(str, table()["tegra"])) <= set(" ".join(table()["toolkits"].values()).split())
