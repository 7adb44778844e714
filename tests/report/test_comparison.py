import pytest

SPILL = {"spill_stores": 8}


@pytest.mark.parametrize(
    ("base", "now", "flags", "status"),
    [
        ([{}], [{}], [], 0),
        ([{}], [SPILL], [], 1),
        ([SPILL], [SPILL], [], 0),
        ([SPILL], [SPILL | {"spill_loads": 4}], [], 1),
        ([SPILL], [{}], [], 0),
        ([{}], [{}, SPILL], [], 1),
        ([{}], [{}, {}], [], 0),
        ([{}, SPILL], [{}], [], 0),
        ([{}], [{"registers": 255}], [], 0),
        ([{}], [{"code_bytes": 52_500}], [], 0),
        ([{}], [{"code_bytes": 52_501}], [], 1),
        ([{}], [{"code_bytes": 60_000}], ["--max-growth", " 20 %"], 0),
        ([{}], [{"code_bytes": 60_000}], ["--fail-on", "Spills"], 0),
        ([{"code_bytes": 256}], [{"code_bytes": 512}], [], 0),
        ([{}], [SPILL], ["--fail-on=growth"], 0),
        ([{}], [SPILL], ["--fail-on=growth, spills"], 1),
        ([{}], [SPILL], ["--fail-on=none"], 0),
        ([{}], [{}], ["--fail-on=spill"], 2),
        ([{}], [{}], ["--fail-on="], 2),
        ([{}], [{}], ["--max-growth=nan"], 2),
        ([{}], [{}], ["--max-growth=2,5"], 2),
        ([{}], [{}], ["--rows=-1"], 2),
    ],
)
def test_the_exit_status(saved, cubinet, base, now, flags, status):
    assert cubinet("report", saved(now), "--base", saved(base), *flags).status == status


def test_a_grown_wheel_fails_and_the_report_is_still_written(saved, cubinet, tmp_path):
    output = tmp_path / "new/summary.md"
    done = cubinet("report", saved([], 200_000), "--base", saved([]), "--output", output)
    assert done.status == 1 and "growth past 5%" in done.err
    assert "| fails | wheel bytes | 100000 | 200000 | 100% |" in output.read_text()


def test_a_build_that_failed_cannot_pass(saved, cubinet):
    failed = saved([], returncode=1)
    assert cubinet("report", failed, "--base", saved([{}])).status == 1
    assert cubinet("report", failed, "--base", saved([{}]), "--fail-on=none").status == 0


def test_a_check_without_a_base_is_refused(saved, cubinet):
    refused = cubinet("report", saved([SPILL]), "--fail-on=spills")
    assert refused.status == 2 and "--base" in refused.err
