"""The workflow of docs/ci.md."""

import re
import subprocess
import sys

import pytest

from bazel.servers import installed
from cubinet.bazel import remote
from cubinet.core.errors import InputError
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


def test_a_forks_pull_request_knows_the_cache(monkeypatch):
    """GitHub gives it neither `vars` nor `secrets`, and it needs only the first to read."""
    text = WORKFLOW.read_text()
    assert not re.search(r"\bvars[.\[]", text)
    (example,) = re.findall(r"CUBINET_REMOTE_CACHE: (s3://\S+)", text)
    monkeypatch.setenv("CUBINET_REMOTE_CACHE", example)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    with pytest.raises(InputError, match="name your own bucket"), remote.connect({}):
        pass
