"""examples/flashinfer/generator, on specs that the default test's architectures do not have."""

import ast
import json
import socket
import sys

import pytest

from workspace import CHECKOUT, run_python

GENERATOR = CHECKOUT / "examples/flashinfer/generator"
sys.path.append(str(GENERATOR))

import generate  # noqa: E402
from repository import Repository  # noqa: E402


@pytest.fixture
def run(tmp_path):
    """Gives the targets and the causes for each architecture's specs."""
    csrc = tmp_path / "flashinfer/data/csrc"
    csrc.mkdir(parents=True)
    for name, text in {"k.cu": "#include BODY", "body.cu": "", "host.cpp": "", "k.h": ""}.items():
        (csrc / name).write_text(text)
    (tmp_path / "out").mkdir()

    def listing(arch, specs):
        folder = tmp_path / arch
        for spec in specs:
            for name, text in spec.pop("writes", {}).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text)
            sources = spec["sources"].items()
            spec["sources"] = {
                str((folder if "/" in s else csrc) / s): f.split() for s, f in sources
            }
        specs = [{"ldflags": [], "rdc": False, "embeds": False} | spec for spec in specs]
        fixed = {"version": "1", "cuda": "13.0", "shared_flags": []}
        return fixed | {"generated": str(folder), "specs": specs}

    def run(by_arch):
        repository = Repository(tmp_path / "out", tmp_path / "flashinfer", tmp_path / "python")
        generate.write(repository, {arch: listing(arch, specs) for arch, specs in by_arch.items()})
        calls = [line.value for line in ast.parse((tmp_path / "out/BUILD.bazel").read_text()).body]
        modules = [call.keywords for call in calls if call.func.id == "cuda_module"]
        rules = [{k.arg: ast.literal_eval(k.value) for k in keywords} for keywords in modules]
        summary = json.loads((tmp_path / "out/modules.json").read_text())
        return {rule["name"]: rule for rule in rules}, summary["left_out"]

    return run


def gencode(target):
    return f"-gencode=arch=compute_{target},code=sm_{target}"


def test_equal_modules_share_a_target_and_others_do_not(run, tmp_path):
    def specs(target, config):
        writes = {"g/g.cu": '#include "config.inc"', "g/config.inc": config}
        return [
            {"name": "same", "sources": {"k.cu": f'{gencode(target)} -DBODY="body.cu"'}},
            {"name": "varies", "sources": {"g/g.cu": gencode(target)}, "writes": writes},
        ]

    rules, left_out = run(
        {
            "10.0a": specs("100a", "old"),
            "10.3a": specs("100f", "new"),
            "12.0f": specs("120f", "new"),
        }
    )
    assert not left_out
    assert {name: (rule["archs"], rule.get("gencodes")) for name, rule in rules.items()} == {
        "same": ("10.0a; 10.0f; 12.0f; <=12.0", {"10.3a": "10.0f"}),
        "varies.sm100a": ("10.0a", None),
        "varies.sm103a": ("10.0f; 12.0f; <=12.0", {"10.3a": "10.0f", "10.0a": ""}),
    }
    assert rules["same"]["hdrs"] == ["package/data/csrc/body.cu"]
    for name, config in [("varies.sm100a", "old"), ("varies.sm103a", "new")]:
        assert rules[name]["installed_name"] == "varies"
        assert [(tmp_path / "out" / h).read_text() for h in rules[name]["hdrs"]] == [config]


def test_each_cause(run):
    plain = {"k.cu": gencode("90a")}
    specs = {
        "links -ltorch_cuda": {"sources": plain, "ldflags": ["-L/lib", "-ltorch_cuda"]},
        "NVRTC": {"sources": plain, "embeds": True},
        "9.0a cannot run": {"sources": {"k.cu": gencode("100a")}},
        "PTX": {"sources": {"k.cu": "-gencode=arch=compute_90,code=compute_90"}},
        "reads /opt/nccl": {"sources": {"k.cu": f"{gencode('90a')} -I/opt/nccl"}},
    }
    good = {"name": "good", "sources": plain}
    rules, left_out = run({"9.0a": [*({"name": n} | spec for n, spec in specs.items()), good]})
    assert list(rules) == ["good"]
    for words in specs:
        assert words in left_out[words]["9.0a"]


@pytest.mark.parametrize("text", ["8.0 9.0a 12.0f", "12.0; 9.0, 8.0\n", '"SM_80 sm90a 120 80"'])
def test_architecture_lists(text):
    assert generate.parse_archs(text) == ["8.0", "9.0a", "12.0f"]


@pytest.mark.parametrize("text", [" ", "8.0 banana", "9.0+PTX"])
def test_bad_architecture_lists(text):
    with pytest.raises(SystemExit, match="is not an architecture; write a list such as"):
        generate.parse_archs(text)


def test_specs_can_neither_connect_nor_run_programs(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"""
            import isolation, os, socket, subprocess, sys
            isolation.enforce(sys.executable)
            subprocess.run([sys.executable, "--version"], check=True, capture_output=True)
            for attempt in [
                lambda: socket.create_connection({server.getsockname()}),
                lambda: subprocess.run(["touch", "{tmp_path}/ran"]),
                lambda: os.system("touch {tmp_path}/ran"),
            ]:
                try:
                    attempt()
                except PermissionError as error:
                    print(error)
        """
        refusals = run_python(code, GENERATOR, PYTHONDONTWRITEBYTECODE="1").splitlines()
        assert [line.split()[1] for line in refusals] == ["needs", "runs", "runs"]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not (tmp_path / "ran").exists()
