"""Runs a compiler or another tool, and measures what it uses."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO, ClassVar

Command = list[str]


@dataclass
class Meter:
    """What the tools of the running step have used."""

    current: ClassVar[Meter]
    cpu_seconds: float = 0
    peak_bytes: int = 0

    @classmethod
    def start(cls) -> Meter:
        cls.current = cls()
        return cls.current


Meter.start()


def run(
    command: Sequence[str], folder: str, environment: Mapping[str, str], stdout: IO[bytes] | None
) -> tuple[int, str]:
    """The exit code, and what the tool printed other than to `stdout`."""
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=stdout or subprocess.PIPE,
        stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as tool:
        stream = tool.stdout or tool.stderr
        said = stream.read() if stream else ""
        _, status, usage = os.wait4(tool.pid, 0)
        tool.returncode = os.waitstatus_to_exitcode(status)
    meter = Meter.current
    meter.cpu_seconds += usage.ru_utime + usage.ru_stime
    meter.peak_bytes = max(meter.peak_bytes, usage.ru_maxrss * 1024)
    return tool.returncode, said


def option(command: Command, name: str) -> str:
    """The word after `name`."""
    return command[command.index(name) + 1]


def operand(path: str) -> str:
    """A path that no tool takes for a flag. Other paths get no `./`, which diagnostics show."""
    return f"./{path}" if path[0] in "-=@" else path


def system_folders(verbose: str) -> list[str]:
    """Those in which gcc looks for `<headers>`, from what `gcc -E -v` printed."""
    listing = verbose.partition("<...> search starts here:\n")[2].partition("End of search")[0]
    return [line[1:] for line in listing.splitlines()]


def replaced(command: Command, word: str, words: list[str]) -> Command:
    return [new for old in command for new in (words if old == word else [old])]
