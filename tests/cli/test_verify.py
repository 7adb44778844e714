import json

import pytest

from loader.wheels import flip, truncate


@pytest.fixture(autouse=True)
def built(wheels):
    wheels.kernel()
    wheels.build(1, "sm_90a")
    wheels.file("a.h", b"header")


def test_intact_wheels_pass(cli, wheels):
    status, output, _ = cli("verify", wheels.package)
    assert status == 0
    assert "checked 2 artifacts and 2 source entries: ok" in output


@pytest.mark.parametrize(
    ("harm", "pattern"),
    [
        (flip, "*/k/*.so"),
        (truncate, "*/a.h"),
        (lambda path: path.unlink(), "*/a.h"),
        (flip, "*/_cubinet/sources/*"),
        (flip, "*/_cubinet/recipes/*"),
        (truncate, "*_cubin/manifest.jsonl"),
    ],
)
def test_any_damage_fails_and_is_named(cli, wheels, harm, pattern):
    (path,) = wheels.root.glob(pattern)
    harm(path)
    status, output, _ = cli("verify", wheels.package, "--json")
    report = json.loads(output)
    assert (status, report["ok"]) == (1, False)
    (problem,) = report["libraries"][0]["problems"]
    assert str(path) in str(problem)


def test_a_wheel_of_other_sources_fails(cli, wheels):
    wheels.kernel()
    status, output, _ = cli("verify", wheels.package)
    assert status == 1
    assert "_jit_cache 1.0: 1 artifacts were built from other sources" in output
