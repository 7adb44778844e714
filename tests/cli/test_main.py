import subprocess
import sys

import pytest

from cubinet.cli import COMMANDS


@pytest.mark.parametrize("words", [(), ("banana",), ("archs",), ("list", "--banana")])
def test_bad_usage_exits_2(cli, words):
    status, output, errors = cli(*words)
    assert (status, output) == (2, "")
    assert "usage: cubinet" in errors


def test_help_names_every_command(cli):
    status, output, _ = cli("--help")
    assert status == 0
    assert all(name in output for name in COMMANDS)


def test_the_module_runs_and_imports_only_its_command():
    command = [sys.executable, "-X", "importtime", "-m", "cubinet", "archs", "80"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout == "sm_80\n"
    assert "cubinet.loader" not in result.stderr
