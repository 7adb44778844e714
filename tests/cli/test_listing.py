import json


def test_kernels_files_and_providers(cli, wheels):
    wheels.kernel(n=[1, 2])
    wheels.build(0, "sm_75", params={"n": 2})
    wheels.kernel(n=[1, 2])
    wheels.build(1, "sm_100f sm_80", params={"n": 1})
    wheels.file("include/a.h", b"a")
    status, output, _ = cli("list")
    assert status == 0
    assert "kernel k (c): 1 of 2 variants prebuilt [sm_80 sm_100f]\n    n: 1, 2" in output
    assert "file include/a.h" in output
    assert "_jit_cache 1.0: 1 artifacts, 1 of other sources" in output
    (library,) = json.loads(cli("list", wheels.package, "--json")[1])["libraries"]
    assert library["kernels"][0]["params"] == {"n": [1, 2]}
    assert sorted(provider["stale"] for provider in library["providers"]) == [0, 1]


def test_an_unknown_library_exits_2(cli, wheels):
    status, _, errors = cli("list", "absent")
    assert status == 2
    assert wheels.package in errors
