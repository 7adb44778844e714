"""Checkouts and home folders with unusual names, and users with no home at all."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from backend.user import copy_checkout, write
from bazel.runner import FILES
from bazel.servers import installed
from cubinet import launcher, settings
from cubinet.bazel import home
from cubinet.core.errors import CubinetError
from loader.wheels import Wheels
from workspace import CHECKOUT, LOAD

PUNCTUATED = "my dépôt %20#'\"$x,=;&(*)[?]"
FULL = pytest.mark.full
KERNEL = {f"lib/{name}": text for name, text in FILES.items() if name != "BUILD.bazel"}
KERNEL["lib/BUILD"] = LOAD + "\n".join(map(str.strip, FILES["BUILD.bazel"].splitlines()))


class Clone:
    def __init__(self, folder):
        self.root = copy_checkout(folder / "clone")
        for name in (".bazelrc", ".bazelignore", "BUILD.bazel"):
            shutil.copy(CHECKOUT / name, self.root)
        for name in ("tools", "examples"):
            outputs = shutil.ignore_patterns("bazel-*")
            shutil.copytree(CHECKOUT / name, self.root / name, symlinks=True, ignore=outputs)
        write(self.root, KERNEL)
        self.project = folder / "project"
        write(self.project, {"MODULE.bazel": 'bazel_dep(name = "cubinet")', **KERNEL})
        self.parts = folder / ".cache/cubinet/parts"
        self.parts.parent.mkdir(parents=True)
        unset = {"CUBINET_CACHE_DIR": "", "XDG_CACHE_HOME": ""}
        self.env = os.environ | unset | {"HOME": str(folder)}

    def run(self, cwd, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        done = subprocess.run(command, cwd=cwd, env=self.env, **pipes)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def bazel(self, cwd, *words):
        return self.run(cwd, sys.executable, self.root / "tools/bazel", "--batch", *words)

    def close(self):
        """Removes what stood in for its folders."""
        for path in (self.root / "cuda_rules/registry", self.parts.parent / "bazel"):
            shutil.rmtree(home.alias(path).parent)
        for path in (self.parts.parent, *self.parts.glob("bazel-*")):
            if not self.parts.is_symlink():
                subprocess.run(["chmod", "-R", "u+w", home.alias(path).parent], check=True)
                shutil.rmtree(home.alias(path).parent)


def test_the_rules_load_and_build_in_such_a_folder(tmp_path):
    launcher.command()
    clone = Clone(tmp_path / PUNCTUATED)
    clone.parts.symlink_to(settings.cache_dir() / "parts")
    try:
        for folder in (clone.root, clone.project):
            output = clone.bazel(folder, "query", "//lib:k + @@platforms//cpu:x86_64")
            assert "//lib:k\n" in output and "contains a space" not in output
        clone.bazel(clone.project, "build", "//lib:k", "--cuda_archs=8.0")
    finally:
        clone.close()


@FULL
@pytest.mark.parametrize("name", [PUNCTUATED, "at 10:30"])
def test_wheels_build_with_the_tools_in_such_a_folder(tmp_path, expected, name):
    clone = Clone(tmp_path / name)
    for part in (settings.cache_dir() / "parts").glob("[!.]*"):
        if part.name.startswith(("bazel-", "cuda-13.0-", "gcc-13-", "python-", "log-", "pack")):
            shutil.copytree(part, clone.parts / part.name)
    try:
        for folder in (clone.root, clone.project):
            clone.bazel(folder, "build", "//lib:wheels", "--cuda_archs=8.0")
            wheels = folder.glob("bazel-bin/lib/wheels/*/*.whl")
            assert {path.name: path.read_bytes() for path in wheels} == expected
        clone.bazel(clone.root / "examples/flashinfer", "query", "@@platforms//cpu:x86_64")
        plain = [*launcher.command(), f"--output_base={tmp_path}/plain", "--batch"]
        clone.run(clone.root, *plain, "build", "--nobuild", "//lib:k", "--disk_cache=")
    finally:
        clone.close()
        shutil.rmtree(clone.parts)


@pytest.mark.parametrize("kind", ["link", "open to all"])
def test_no_stand_in_lies_where_others_could_change_it(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(home, "_SPARE", str(tmp_path))
    own = tmp_path / f"cubinet-{os.getuid()}"
    if kind == "link":
        own.symlink_to(tmp_path)
    else:
        own.mkdir()
        own.chmod(0o777)
    with pytest.raises(CubinetError, match="not yours alone"):
        home.registry_url(Path("/dépôt"))


@pytest.fixture
def homeless():
    """Runs a command as a user whom neither the environment nor /etc/passwd knows."""
    bwrap = [installed("bubblewrap") / "bin/bwrap", "--dev-bind", "/", "/", "--unshare-user"]
    names = ("HOME", "USER", "LOGNAME", "XDG_CACHE_HOME", "CUBINET_CACHE_DIR")
    base = {name: value for name, value in os.environ.items() if name not in names}

    def run(*words, cwd=None, **environment):
        command = [*bwrap, "--uid", "54321", sys.executable, *words]
        options = {"cwd": cwd, "env": base | environment, "capture_output": True, "text": True}
        return subprocess.run(command, **options)

    return run


@pytest.mark.parametrize(
    "words", [[CHECKOUT / "tools/bazel", "version"], ["-m", "cubinet", "prune"]], ids=len
)
def test_no_home_is_an_error_with_a_remedy(homeless, words):
    done = homeless(*words)
    assert done.returncode == 2 and "set CUBINET_CACHE_DIR" in done.stderr, done.stderr
    assert "Traceback" not in done.stderr


def test_with_that_remedy_bazel_runs(homeless, tmp_path):
    launcher.command()
    write(tmp_path, {"project/MODULE.bazel": 'bazel_dep(name = "cubinet")', "project/BUILD": ""})
    (tmp_path / "parts").symlink_to(settings.cache_dir() / "parts")
    words = (CHECKOUT / "tools/bazel", "--batch", "build", "//:all")
    done = homeless(*words, cwd=tmp_path / "project", CUBINET_CACHE_DIR=str(tmp_path))
    assert done.returncode == 0 and "not recorded" not in done.stderr, done.stderr


def test_a_prebuilt_module_needs_no_home(homeless, tmp_path):
    wheels = Wheels(tmp_path)
    wheels.kernel()
    wheels.build(5)
    code = f"import cubinet; print(cubinet.Library({wheels.package!r}).load('k').value())"
    done = homeless("-c", code, cwd=tmp_path, CUBINET_DEVICE_ARCH="8.0")
    assert done.stdout == "5\n", done.stderr
