"""A scratch Bazel module that depends on this checkout, as a user's would."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from cubinet import settings
from cubinet.bazel import home
from cubinet.report import graph, spawns

CHECKOUT = Path(__file__).resolve().parents[1]
LOAD = (
    'load("@cubinet//cuda_rules:defs.bzl", '
    '"cuda_cubins", "cuda_library", "cuda_module", "kernel_wheels")\n'
)
COMPILES = {"CudaPtx", "CudaCubin", "CudaFront", "CudaHost"}


def literal(path):
    """A path as a Starlark string."""
    return json.dumps(str(path), ensure_ascii=False)


@dataclass(frozen=True)
class Spawn:
    mnemonic: str
    outputs: str
    """The paths of its outputs, joined."""


@dataclass(frozen=True)
class Build:
    returncode: int
    output: str
    executed: list
    """The actions that really ran, by Bazel's execution log."""

    @property
    def counts(self):
        return Counter(spawn.mnemonic for spawn in self.executed)

    @property
    def compiles(self):
        return [spawn for spawn in self.executed if spawn.mnemonic in COMPILES]


class Workspace:
    def __init__(self, scratch, root=None):
        """A new module in `scratch`, or the existing one at `root`. All state goes to `scratch`."""
        self.scratch = Path(scratch)
        self.root = root or self.scratch / "checkout"
        self.env = dict(os.environ)
        self.flags = [f"--disk_cache={self.scratch / 'disk-cache'}"]
        self.bin = self.scratch / "bazel-bin"
        if not root:
            self.write(
                {
                    "MODULE.bazel": f"""
                        bazel_dep(name = "cubinet")
                        local_path_override(module_name = "cubinet", path = {literal(CHECKOUT)})
                    """,
                    ".bazelrc": f"""
                        import {shlex.quote(f"{CHECKOUT}/cuda_rules/cubinet.bazelrc")}
                        common --registry={home.registry_url(CHECKOUT / "cuda_rules/registry")}
                    """,
                }
            )

    def write(self, files, package=""):
        """Writes dedented text. A BUILD.bazel gets the `load` of all rules."""
        for name, text in files.items():
            path = self.root / package / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = textwrap.dedent(text).lstrip("\n")
            path.write_text(LOAD + text if path.name == "BUILD.bazel" else text)

    def bazel(self, *arguments):
        launcher = [sys.executable, CHECKOUT / "tools/bazel"]
        return subprocess.run(
            [*launcher, f"--output_base={self.scratch / 'output'}", *arguments],
            cwd=self.root,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def build(self, *arguments, archs="8.0", fails=False, command="build"):
        log = self.scratch / "execution.zst"
        log.unlink(missing_ok=True)
        done = self.bazel(
            command,
            *self.flags,
            f"--symlink_prefix={self.scratch}/bazel-",
            f"--execution_log_compact_file={log}",
            *([f"--cuda_archs={archs}"] if archs is not None else []),
            *arguments,
        )
        assert bool(done.returncode) == fails, done.stdout
        executed = [
            Spawn(action.step, " ".join(sorted({name, *action.outputs})))
            for name, action in (spawns.read(log).actions.items() if log.exists() else ())
            if action.outcome != graph.HIT
        ]
        return Build(done.returncode, done.stdout, executed)

    def refuses(self, package, cases):
        """Each case is the files of a Bazel package, and words that its error must have."""
        cases = list(cases)
        for number, (files, _) in enumerate(cases):
            self.write(files, f"{package}/{number}")
        build = self.build(f"//{package}/...", "--keep_going", fails=True)
        assert [words for _, words in cases if words not in build.output] == [], build.output
        return build

    def wheels(self, package, target="wheels"):
        """Each built wheel, by its folder: `library`, `jit_cache`, `cubin`..."""
        return {path.parent.name: path for path in (self.bin / package / target).glob("*/*.whl")}

    def install(self, package, site, which=("library", "jit_cache", "cubin")):
        """Unpacks wheels into `site`, which `run_python` puts on the path."""
        shutil.rmtree(site, ignore_errors=True)
        for name, path in self.wheels(package).items():
            if name in which:
                with zipfile.ZipFile(path) as wheel:
                    wheel.extractall(site)
        return site

    def close(self):
        self.bazel("clean", "--expunge", f"--symlink_prefix={self.scratch}/bazel-")


def at_a_plain_path(part, scratch):
    """CMake, torch and FlashInfer's JIT fail on tools in a folder with a space, even by a link."""
    if re.fullmatch(r"[\w/.+-]+", str(part), re.ASCII):
        return part
    copy = os.link if part.stat().st_dev == scratch.stat().st_dev else shutil.copy2
    return shutil.copytree(part, scratch / part.name, copy_function=copy)


def run_python(code, *sites, **environment):
    """Runs code in a new process, and returns what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sites)), **environment},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def jit_settings(scratch, device):
    """For `run_python`: a store of its own, and the locked toolchain for the JIT."""
    cache = scratch / "jit-cache"
    if not cache.exists():
        cache.mkdir()
        (cache / "parts").symlink_to(settings.cache_dir() / "parts")
    return {
        "CUBINET_CACHE_DIR": str(cache),
        "CUBINET_DEVICE_ARCH": device,
        "CUBINET_JIT_TOOLKIT": "locked",
    }
