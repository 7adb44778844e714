"""A CI runner with a checkout of one tiny kernel."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import suppress

from bazel.servers import KEY_ID, SECRET
from cubinet import settings
from workspace import CHECKOUT, Workspace

SETTINGS = ("AWS_", "MAX_JOBS", "CUBINET_REMOTE", "CUBINET_S3", "CUBINET_DISK", "CUBINET_MEMORY")
SETTINGS += ("CUBINET_CLEARTEXT",)
FILES = {
    "BUILD.bazel": """
        cuda_module(name = "k", srcs = ["k.cu", "k.h"], binding = "c", copts = ["-lineinfo"])
        kernel_wheels(name = "wheels", package = "lib", version = "1.0", kernels = [":k"])
    """,
    "k.h": "#define SCALE 2\n",
    "k.cu": """
        #include "k.h"
        namespace { __global__ void scale(float* p) { *p *= SCALE; } }
        extern "C" const char* launch(float* p) { scale<<<1, 1>>>(p); return __FILE__; }
    """,
}


class Outcome:
    """Bazel's own count of where the last attempt's actions came from."""

    def __init__(self, output):
        self.output = output
        line = re.findall(r"INFO: \d+ process(?:es)?: (.*)\.", output)[-1]
        counts = Counter({how: int(n) for n, how in re.findall(r"(\d+) ([^,]+)", line)})
        self.remote_hits = counts.pop("remote cache hit", 0)
        self.disk_hits = counts.pop("disk cache hit", 0)
        self.remote = counts.pop("remote", 0)
        self.local = counts.total() - counts["internal"] - counts["action cache hit"]
        self.missed = set(re.findall(r"^ +(Cuda\w+) +\d+ +[1-9]", output, re.MULTILINE))
        """The steps with misses, by the summary."""


class Runner(Workspace):
    def __init__(self, scratch, root=None):
        super().__init__(scratch, root)
        self.disk = self.scratch / "disk-cache"
        self.flags = []
        self.prefix = []
        """A command that starts the launcher."""
        self.base = {
            **{name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)},
            "AWS_EC2_METADATA_DISABLED": "true",
            "CUBINET_CACHE_DIR": str(self.scratch / "cubinet"),
            "CUBINET_DISK_CACHE": str(self.disk),
        }
        self.env = dict(self.base)
        self.parts = self.scratch / "cubinet/parts"
        self.parts.parent.mkdir(parents=True)
        (settings.cache_dir() / "parts").mkdir(parents=True, exist_ok=True)
        self.parts.symlink_to(settings.cache_dir() / "parts")
        if not root:
            self.write(FILES, "lib")

    def command(self, *arguments):
        launcher = [*self.prefix, sys.executable, CHECKOUT / "tools/bazel"]
        return [*launcher, f"--output_base={self.scratch / 'output'}", *arguments]

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = self.command(*arguments)
        return subprocess.Popen(command, cwd=self.root, env=self.env, **pipes | options)

    def bazel(self, *arguments):
        with self.start(*arguments) as child:
            output, _ = child.communicate()
        assert SECRET not in output
        return subprocess.CompletedProcess(child.args, child.returncode, output)

    def reset(self, environment=()):
        """Forgets every output and cached action. The server stays, since its start is slow."""
        self.env = dict(self.base)
        if (self.scratch / "output").exists():
            self.bazel("clean", f"--symlink_prefix={self.scratch}/bazel-")
        shutil.rmtree(self.disk, ignore_errors=True)
        self.env.update(environment)
        return self

    def build_wheels(self, *arguments, target="//lib:wheels", archs="8.0"):
        prefix = f"--symlink_prefix={self.scratch}/bazel-"
        done = self.bazel("build", target, f"--cuda_archs={archs}", prefix, *arguments)
        assert done.returncode == 0, done.stdout
        return Outcome(done.stdout)

    def wheel_bytes(self, package="lib"):
        wheels = {path.name: path.read_bytes() for path in self.wheels(package).values()}
        assert len(wheels) >= 3
        return wheels

    def leaks(self):
        """The files that hold a planted secret: logs, records, outputs and cached actions."""
        found = []
        for folder, _, names in os.walk(self.scratch):
            for path in (os.path.join(folder, name) for name in names):
                if os.path.isfile(path) and not os.path.islink(path):
                    with suppress(FileNotFoundError), open(path, "rb") as file:
                        found += [path] * holds_secret(file.read())
        return found


def holds_secret(data):
    return SECRET.encode() in data or KEY_ID.encode() in data
