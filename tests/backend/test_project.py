"""What `cubinet bazel` adds for a project that has no copy of the rules."""

import re
import shlex
import sys
import zipfile

import pytest

from backend.user import User, files, replace, write
from cubinet import cli
from cubinet.bazel import home, project
from cubinet.bazel.command_line import CommandLine
from workspace import CHECKOUT

BUNDLED = home.registry_url(CHECKOUT / "cuda_rules/registry")
OURS = 'bazel_dep(name = "cubinet")\n'
REAL = 'bazel_dep(name = "rules_cc", version = "0.2.14")\n'


def completed(root, *words):
    return " ".join(project.complete(CommandLine.parse(["build", *words]), root).words)


@pytest.mark.parametrize(
    ("texts", "words", "module", "registry"),
    [
        ({"MODULE.bazel": OURS}, [], True, True),
        ({"MODULE.bazel": f"\ufeff# {REAL}bazel_dep(\r\n name='cubinet',\r\n)"}, [], True, True),
        ({"MODULE.bazel": OURS + REAL}, [], True, False),
        ({"MODULE.bazel": OURS + 'include("//a:b.bazel")', "a/b.bazel": REAL}, [], True, False),
        ({"MODULE.bazel": OURS + '[bazel_dep(name = n) for n in ["a"]]'}, [], True, False),
        ({"MODULE.bazel": OURS}, ["--registry", "file:///mine"], True, False),
        ({"MODULE.bazel": OURS, ".bazelrc": "common --registry=file:///mine"}, [], True, False),
        ({"MODULE.bazel": OURS + 'git_override(module_name = "cubinet")'}, [], False, False),
        ({"MODULE.bazel": REAL}, [], False, False),
        ({"MODULE.bazel": "bazel_dep("}, [], False, False),
    ],
)
def test_stand_ins_never_hide_real_modules(tmp_path, texts, words, module, registry):
    write(tmp_path, texts)
    line = completed(tmp_path, *words)
    assert ("--override_module=cubinet=" in line, "--flag_alias=" in line) == (module, module)
    assert (f"--registry={BUNDLED}" in line, "--lockfile_mode=off" in line) == (registry, registry)


def test_native_is_the_gpus_present(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CUBINET_DEVICE_ARCH", "9.0,8.9")
    write(tmp_path, {"MODULE.bazel": OURS, ".bazelrc": "build --cuda_archs=native"})
    assert completed(tmp_path).endswith("--cuda_archs=8.9;9.0a")
    assert completed(tmp_path, "--cuda_archs", "8.0;NATIVE").endswith("=8.0;8.9;9.0a")
    assert completed(tmp_path, "--cuda_archs=8.0").endswith(" --cuda_archs=8.0")
    assert cli.main(["archs", "native+PTX"]) == 0
    assert capsys.readouterr().out.split() == ["sm_89", "compute_90", "sm_90a"]


def test_an_upgrade_gets_its_own_rules(cubinet_wheel, tmp_path):
    zipfile.ZipFile(cubinet_wheel).extractall(tmp_path)
    user = User(tmp_path, tmp_path / "cache")
    script = "python -c 'from cubinet.bazel import rules; print(rules.folder())'"
    old = tmp_path / user.run(script).stdout.strip()
    assert files(old / "cuda_rules") == files(CHECKOUT / "cuda_rules")
    replace(tmp_path / "cubinet/core/recipe.py", "\nGLUE = ", "\nGLUE = 7")
    new = tmp_path / user.run(script).stdout.strip()
    assert "GLUE = 7" in (new / "python/cubinet/core/recipe.py").read_text()
    assert "GLUE = 7" not in (old / "python/cubinet/core/recipe.py").read_text()


@pytest.mark.full
def test_a_wheel_and_a_checkout_have_the_same_keys(developer, tmp_path):
    developer.run("cubinet init keys", tmp_path)
    write(tmp_path, {"keys/user.bazelrc": "build --cuda_archs=native"})
    script = f"""
        trap 'cubinet bazel clean --expunge' EXIT
        cubinet bazel build //...
        cubinet bazel clean
        {shlex.join([sys.executable, f"{CHECKOUT}/tools/bazel"])} build //...
    """
    messages = developer.run(script, tmp_path / "keys", CUBINET_DEVICE_ARCH="8.0").stderr
    first, second = re.findall(r"\d+ processes: (.*)\.", messages)
    assert "sandbox" in first
    assert re.fullmatch(r"\d+ disk cache hit, \d+ internal", second)
