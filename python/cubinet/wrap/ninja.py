"""One run of ninja within the wrapped command."""

from __future__ import annotations

import os
import re
import subprocess
from dataclasses import dataclass, field

from cubinet.wrap.tracer import Process, still_running

# CMake's checks of the compiler are tiny, run one by one, and lie in folders of random names.
_CMAKE_CHECK = re.compile(r"/CMakeFiles/(CMakeScratch|CMakeTmp|_CMake|[\d.]+[^/]*/CompilerId)")


def is_ninja(process: Process) -> bool:
    return os.path.basename(process.program) in ("ninja", "ninja-build")


def is_a_check(process: Process) -> bool:
    return bool(_CMAKE_CHECK.search(process.folder))


def command_of(child: Process) -> str:
    """The text of the build statement that a child of ninja is about to run, if any."""
    return child.words[2] if child.words[:-1] == ["/bin/sh", "-c"] else ""


def may_start_ninja(command: str) -> bool:
    return bool(re.search(r"\b(ninja|cmake)\b", command))


@dataclass
class Ninja:
    process: Process
    others: set[int] = field(default_factory=set)
    """The commands that it has started and that are not ours to do."""

    @property
    def jobs(self) -> int:
        """The limit that the build has set, often to bound its memory. Zero if there is none."""
        limits = re.findall(r"\0-[nv]*j\0?(\d+)", "\0".join(self.process.words))
        return int(limits[-1]) if limits else 0

    def is_idle(self) -> bool:
        self.others = still_running(self.others)
        return not self.others

    def coming(self) -> list[str]:
        """The commands that it has yet to finish, by a dry run.

        It must be idle, since a dry run reads its logs and writes its response files.
        """
        options = [word for word in self.process.words[1:] if word != "--quiet"]
        listed = subprocess.run(
            [self.process.program, "-n", "-v", "-d", "keeprsp", *options],
            cwd=self.process.folder,
            env=self.process.environment | {"NINJA_STATUS": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        return os.fsdecode(listed.stdout).split("\n")
