"""The portable modules as Starlark, and the flags."""

import json
import random
import re
import subprocess

import pytest

from cubinet.core.errors import InputError
from cubinet.graph.values import Toolkit
from cubinet.provision import parts
from cubinet.vendors.cuda import serving, toolkits
from cubinet.vendors.cuda.graph import gencode_list, support
from cubinet.vendors.cuda.graph.gencodes import toolkit_archs
from gencode_cases import ACCEPTED, REFUSED, SERVED, spell

PROBE = """
    load("{hub}:graph.values.bzl", "Toolkit")
    load("{hub}:vendors.cuda.graph.gencode_list.bzl", "parse")
    load("{hub}:vendors.cuda.graph.gencodes.bzl", "toolkit_archs")
    load("{hub}:vendors.cuda.graph.pipeline.bzl", "alone", "parse_range", "serve")

    def _served(text, asked):
        supports, toolkit = parse_range(text, "archs"), Toolkit("13.0", toolkit_archs("13.0"))
        served = serve(supports, [alone("sm_" + arch) for arch in asked], toolkit)
        return supports, list({choice.gencode: None for choice in served})

    def _impl(ctx):
        output, lists = ctx.actions.declare_file(ctx.label.name + ".json"), json.decode(ctx.attr.lists)
        ctx.actions.write(output, json.encode({
            "lists": [parse(text, cuda, toolkit_archs(cuda)).items() for text, cuda in lists],
            "ranges": [_served(*case) for case in json.decode(ctx.attr.ranges)],
        }))
        return DefaultInfo(files = depset([output]))

    probe = rule(_impl, attrs = {"lists": attr.string(), "ranges": attr.string()})
""".replace("{hub}", "@@cubinet++toolchains+cubinet_toolchains//")  # noqa: E501


def write_probes(workspace, package, probes):
    calls = [
        f"probe(name = {name!r}, lists = {json.dumps(lists)!r}, ranges = {json.dumps(ranges)!r})"
        for name, (lists, ranges) in probes.items()
    ]
    build_file = "\n".join(["load(':p.bzl', 'probe')", *calls])
    workspace.write({"p.bzl": PROBE, "BUILD.bazel": build_file}, package)


def starlark(workspace, package, lists=(), ranges=()):
    write_probes(workspace, package, {"p": (lists, ranges)})
    workspace.build(f"//{package}:p")
    results = json.loads((workspace.bin / package / "p.json").read_text())
    return [spell(dict(pairs)) for pairs in results["lists"]], results["ranges"]


def test_a_list_reads_alike_in_both_languages(workspace, package):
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
    read, refused = {}, {}
    for text, cuda in cases:
        try:
            read[text, cuda] = spell(gencode_list.parse(text, cuda, toolkit_archs(cuda)))
        except InputError as error:
            refused[text, cuda] = str(error)
    results, _ = starlark(workspace, package, list(read))
    assert results[: len(ACCEPTED)] == list(ACCEPTED.values())
    assert results == list(read.values())
    # An error ends the analysis of its target, so each needs one.
    refused = dict(list(refused.items())[:200])
    write_probes(workspace, package, {f"p{n}": ([case], []) for n, case in enumerate(refused)})
    output = workspace.build(f"//{package}:all", "--keep_going", fails=True).output
    errors = re.findall(
        rf"in probe rule //{package}:p(\d+):.*?Error in fail: (.*?)\n", output, re.S
    )
    assert {int(number): error for number, error in errors} == dict(enumerate(refused.values()))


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


def test_a_range_serves_alike_in_both_languages(workspace, package):
    draw, targets = random.Random(7), toolkit_archs("13.0")
    cases = [(text, asked.split()) for text, asked, _ in SERVED]
    for _ in range(500):
        entries = [t + draw.choice(["", "+PTX"]) for t in draw.sample(targets, draw.randint(1, 3))]
        asked = sorted(draw.sample(targets, draw.randint(1, 4)), key=targets.index)
        cases.append((";".join(entries), asked))
    _, ranges = starlark(workspace, package, ranges=cases)
    assert [" ".join(names) for _, names in ranges[: len(SERVED)]] == [case[2] for case in SERVED]
    for (text, asked), (supports, names) in zip(cases, ranges, strict=True):
        served = serving.served(supports, [f"sm_{a}" for a in asked], Toolkit("13.0", targets))
        assert (support.parse_range(text, "archs"), served) == (supports, names), (text, asked)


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
    assert {f"sm_{target.rstrip('af')}" for target in toolkit_archs(cuda)} == set(listed)
    assert toolkits.asked_archs(str(nvcc.parents[1])) == toolkit_archs(cuda)
