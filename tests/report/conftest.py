import json
import secrets
from dataclasses import dataclass

import pytest

from cubinet.cli import main
from cubinet.report import history
from cubinet.report.graph import RAN, Action, Build, Graph, Place


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cubinet(capsys):
    def run(*words):
        try:
            status = main(list(map(str, words)))
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def package():
    """Records outlive a test run, and the next one may have its workspace at the same path."""
    return f"p{secrets.token_hex(6)}"


@pytest.fixture
def inside(workspace, monkeypatch):
    """The shared workspace, as the current folder."""
    monkeypatch.chdir(workspace.root)
    return workspace


@pytest.fixture
def make_build():
    """A build with one compile for each function, given as the figures that differ."""

    def make(functions, wheel_bytes=100_000, label="//k:k", **fields):
        actions = {}

        def add(name, step, start, records, *place):
            actions[name] = Action(
                step, label, RAN, "local", start, 1.0, "", True, [], "", "", {name: "0"}, records
            )._replace(place=Place(*place))

        for number, function in enumerate(functions):
            usual = {"symbol": "", "name": f"kernel{number}()", "kernel": True, "registers": 32}
            usual |= dict.fromkeys(["spill_stores", "spill_loads", "stack_bytes"], 0)
            usual |= {"shared_bytes": 0, "code_bytes": 50_000}
            records = {
                "functions": [usual | function],
                "usage": {"seconds": 1 + number % 7, "cpu_seconds": 1, "peak_bytes": number << 20},
            }
            name = f"bazel-out/k8/bin/k/_cubinet/k/variants/default/k/{number}.cu/sm_80.cubin"
            add(
                name,
                "CudaCubin",
                number // 8,
                records,
                f"k/{number}.cu",
                "default",
                "sm_80",
                "sm_80",
            )
        parts = {"kernel k": {"files": 1, "bytes": wheel_bytes // 2, "unpacked": wheel_bytes}}
        wheel = {"name": "k-1-py3-none-any.whl", "bytes": wheel_bytes, "parts": parts}
        add("bazel-out/k8/bin/k/wheels/cubin", "CudaWheel", len(functions) // 8 + 1, {"whl": wheel})
        usual = {"started": 0, "seconds": 9.0, "returncode": 0, "command": f"build {label}"}
        return Build(Graph(actions), **usual | fields)

    return make


@pytest.fixture
def saved(make_build, tmp_path):
    """The same, in a file."""

    def save(*arguments, **fields):
        file = tmp_path / f"build-{len(list(tmp_path.iterdir()))}.json"
        file.write_text(json.dumps(history.encode(make_build(*arguments, **fields))))
        return file

    return save
