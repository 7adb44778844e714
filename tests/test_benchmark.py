"""benchmarks/run builds and compares for real. No test looks at how long anything took."""

import json
import subprocess
import sys
import xml.etree.ElementTree as ElementTree

import pytest

from benchmarks.sidebyside import estimate, generated, machine_code, scenarios
from benchmarks.sidebyside.contenders import Ninja
from benchmarks.sidebyside.results import Results
from workspace import CHECKOUT


def run(*arguments):
    command = [sys.executable, "-m", "benchmarks.sidebyside", *arguments]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (["--scenario", "Cold, WARM"], ["cold", "warm"]),
        pytest.param([], [s for s in scenarios.TITLES if s != "elsewhere"], marks=pytest.mark.full),
    ],
)
def test_every_contender_runs(tmp_path, choice, expected):
    done = run("--quick", "--json", tmp_path / "out.json", "--chart", tmp_path / "out.svg", *choice)
    assert done.returncode == 0, done.stderr
    rows = {row["scenario"]: row for row in json.loads((tmp_path / "out.json").read_text())["rows"]}
    assert list(rows) == expected
    assert all(
        list(r["samples"]) == ["cubinet", "ninja", "sccache", "ccache"] for r in rows.values()
    )
    assert rows["warm"]["as_cold"] == ["ninja"]
    for name in ("cubinet", "sccache", "ccache"):
        (cold,), (warm,) = rows["cold"]["samples"][name], rows["warm"]["samples"][name]
        assert cold["read_bytes"] == 0 < warm["read_bytes"]
        assert warm["written_bytes"] < cold["written_bytes"] / 10
    assert rows["cold"]["samples"]["cubinet"][0]["steps"]["CudaPtx"][0] == 4
    assert "| Warm cache, new runner |" in done.stdout
    bars = ElementTree.parse(tmp_path / "out.svg").findall("{*}rect")
    assert len(bars) == 1 + 4 * len(expected)


@pytest.mark.full
def test_wrapped_builds_run_beside_the_peers(tmp_path):
    done = run("--quick", "--corpus=extension", "--json", tmp_path / "out.json")
    assert done.returncode == 0, done.stderr
    rows = {row["scenario"]: row for row in json.loads((tmp_path / "out.json").read_text())["rows"]}
    assert list(rows) == ["cold", "elsewhere", "add-gencode"]
    assert all(list(r["samples"]) == ["cubinet", "sccache", "ccache"] for r in rows.values())
    for name in ("cubinet", "ccache"):
        (cold,), (warm,) = rows["cold"]["samples"][name], rows["elsewhere"]["samples"][name]
        assert warm["written_bytes"] < cold["written_bytes"] / 10


def test_other_machine_code_is_noticed(tmp_path):
    peer = Ninja(tmp_path / "ninja", generated.library(tmp_path / "original", 2, ["8.0"]))
    peer.new_runner()

    def code():
        peer.command({"jit_cache": ["8.0"]}).run()
        return machine_code.digests(peer.built("jit_cache"))

    before = code()
    peer.corpus.edit_kernel(7)
    after = code()
    assert (after["op0"] == before["op0"], after["op1"] == before["op1"]) == (False, True)


def test_the_estimate_shares_out_all_but_the_serial_part():
    graph = {"analysis_seconds": 26, "actions": {"CudaPtx": 6400}}
    results = Results("", growth={estimate.WHOLE_GRAPH: graph})
    results.row("flashinfer", "cold").samples["cubinet"] = [{"steps": {"CudaPtx": (2, 19.4)}}]
    ((_, hours),) = estimate.hours(results)
    assert [round(figure * 3600) for figure in hours] == [64036, 8036, 1036]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--scenario=tepid"], "'tepid' is none of cold,"),
        (["--json=/no/such/folder/out.json"], "name a file in a folder that exists"),
        (["--quick", "--scenario=first-load"], "first-load does not run on generated-2"),
        (["--corpus=kernels,gsplat", "--scenario=cold,edit-host"], "host does not run on gsplat"),
        (["--quick", "--scenario=cold,growth", "--contender=ninja"], "measures only cubinet"),
    ],
)
def test_bad_choices(arguments, message):
    done = run(*arguments)
    assert (done.returncode, message in done.stderr) == (2, True)
