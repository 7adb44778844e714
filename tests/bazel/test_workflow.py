"""The workflow of docs/ci.md."""

import re
import subprocess
import sys

from bazel.servers import installed
from workspace import CHECKOUT

WORKFLOW = CHECKOUT / "examples/ci/wheels.yml"


def actionlint(text):
    command = [installed("actionlint") / "bin/actionlint", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True)


def test_actionlint_accepts_it():
    done = actionlint(WORKFLOW.read_text())
    assert (done.returncode, done.stdout) == (0, "")
    assert "matrix" in actionlint(WORKFLOW.read_text().replace("matrix.cuda", "matrix.x")).stdout


def test_the_report_step_works_after_a_failed_build(runner, tmp_path):
    runner.write({"BUILD": 'genrule(name = "bad", outs = ["o"], cmd = "false")'}, "failing")
    assert runner.bazel("build", "//failing:bad").returncode == 1
    commands = re.findall(r"^ +(cubinet report .*)", WORKFLOW.read_text(), re.MULTILINE)
    script = "\n".join(f'"$0" -m {command}' for command in commands)
    files = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary"), "RUNNER_TEMP": str(tmp_path)}
    shell = ["sh", "-ec", script, sys.executable]
    subprocess.run(shell, cwd=runner.root, env=runner.env | files, check=True)
    assert "failed" in (tmp_path / "summary").read_text().lower()
    assert "<html" in (tmp_path / "report.html").read_text()
