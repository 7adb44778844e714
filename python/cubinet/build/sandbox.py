"""The folder in which the compilers run.

It holds the scanned files at their workspace paths, and links to the toolchain and vendored
trees at fixed paths. Every command then names relative paths only, the same on any machine.
"""

from __future__ import annotations

import os
import shutil
import signal
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

from cubinet.build import tools
from cubinet.build.scanned import Layout
from cubinet.core.errors import CubinetError

WORK = "_cubinet/work"
# Empty folders above the root, so that a lookup of `../a.h` from there finds no file of the caller.
_PADDING = ["_"] * 8


class Sandbox:
    def __init__(self, root: str, mounts: Mapping[str, str], subject: str, path: str) -> None:
        self.root = root
        self.mounts = mounts
        self.subject = subject
        # Nothing is inherited: a variable such as CPATH would change the output and not the key.
        self.environment = {
            "PATH": path,
            "LC_ALL": "C",
            "TZ": "UTC",
            "SOURCE_DATE_EPOCH": "0",
            "TMPDIR": WORK,
            # Compilers write $PWD into line and debug information.
            "PWD": "/proc/self/cwd",
        }

    def __truediv__(self, path: str) -> str:
        return os.path.join(self.root, path)

    def write(self, path: str, text: str) -> None:
        os.makedirs(os.path.dirname(self / path), exist_ok=True)
        with open(self / path, "w", encoding="utf-8") as file:
            file.write(text)
        os.utime(self / path, (0, 0))

    def link(self, path: str, target: str) -> str:
        """Makes `target`, a path outside the sandbox, appear at `path`."""
        os.makedirs(os.path.dirname(self / path), exist_ok=True)
        os.symlink(os.path.abspath(target), self / path)
        return path

    def lay_out(self, layout: Layout) -> None:
        mounted = tuple(f"{at}/" for at in self.mounts)
        for path in (*layout.files, *layout.links):
            if f"{path}/".startswith(mounted):
                raise CubinetError(
                    f"{self.subject}: a copy of {path} would overwrite the original, since the "
                    "sandbox links to a folder that holds it. Move the file out of that folder"
                )
        for folder in set(map(os.path.dirname, layout.files)):
            os.makedirs(self / folder, exist_ok=True)
        copies: Counter[str] = Counter()
        for path, content in layout.files.items():
            with open(self / path, "wb") as file:
                file.write(content.data)
            # gcc's `#pragma once` takes two files with equal text and time to be one. Other times
            # are equal, since `#pragma GCC dependency` warns of a newer file.
            copies[content.digest] += 1
            os.utime(self / path, (copies[content.digest],) * 2)
        for path in {*layout.folders, *layout.links.values()} - layout.files.keys():
            os.makedirs(self / path, exist_ok=True)
        for path, target in layout.links.items():
            folder = os.path.dirname(self / path)
            os.makedirs(folder, exist_ok=True)
            os.symlink(os.path.relpath(self / target, folder), self / path)

    def take(self, path: str, output: str) -> None:
        """Moves a result out."""
        shutil.move(self / path, output)

    def run(self, command: Sequence[str], stdout: str = "") -> str:
        """Runs a tool and returns what it printed, less what goes to the file `stdout`."""
        tool = os.path.basename(command[0])
        before = os.listdir(self.root)
        try:
            with open(self / stdout, "wb") if stdout else nullcontext() as file:
                status, said = tools.run(command, self.root, self.environment, file)
        except OSError as error:
            raise CubinetError(f"{self.subject}: cannot run {command[0]}: {error}") from None
        if status == -signal.SIGKILL or (status and "Killed signal terminated program" in said):
            raise CubinetError(
                f"{self.subject}: {tool} was killed, most likely for lack of memory. Lower "
                "MAX_JOBS, or raise the target's `memory_mb` so that fewer jobs run beside it"
            )
        if status < 0:
            cause = signal.strsignal(-status)
            raise CubinetError(f"{self.subject}: {tool} died ({cause})\n{said}")
        if status:
            raise CubinetError(f"{self.subject}: {tool} failed\n{said.rstrip()}")
        self.refuse_by_products(set(os.listdir(self.root)).difference(before))
        return said

    def refuse_by_products(self, names: Collection[str]) -> None:
        if names:
            raise CubinetError(
                f"{self.subject}: a flag makes the compiler write {min(names)}, which the build "
                "would not keep. Remove that flag"
            )


@contextmanager
def enter(mounts: Mapping[str, str], subject: str, path: str) -> Iterator[Sandbox]:
    """A new sandbox. `subject` starts every error, and `path` is the tools' PATH."""
    # The caller's own folder, since Bazel and the JIT clear that even after a kill.
    with tempfile.TemporaryDirectory(prefix="cubinet-", dir=os.getcwd()) as scratch:
        sandbox = Sandbox(os.path.join(scratch, *_PADDING), mounts, subject, path)
        os.makedirs(sandbox / WORK)
        for at, target in mounts.items():
            if not any(at.startswith(f"{other}/") for other in mounts):
                sandbox.link(at, target)
        yield sandbox
