"""Runs a command, and stops each of its descendants as it starts a program.

Neither PATH nor a variable reaches every ninja: pip's isolation puts its own first, and CMake
stores an absolute path. Linux's `ptrace` sees them all, and changes no file or command of the
build. The processes run at full speed, since no system call is traced.
"""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cubinet.bazel import process

_CONTINUE, _DETACH, _SEIZE, _LISTEN = 7, 17, 0x4206, 0x4208
_ON_FORK_VFORK_CLONE_AND_EXEC = 0b11110
_EXEC_EVENT, _STOP_EVENT = 4, 128
_THREADS_TOO = 0x40000000
# Of the fields in /proc/PID/stat that follow the program's name.
_PARENT, _ARGUMENTS_END = 1, 46

_libc = ctypes.CDLL(None, use_errno=True)


def _ptrace(request: int, pid: int, data: int = 0) -> bool:
    """It fails for a process that was killed meanwhile."""
    return not _libc.ptrace(request, pid, None, ctypes.c_long(data))


@dataclass(frozen=True)
class Process:
    """One that is stopped before the first instruction of a new program."""

    pid: int
    parent: int
    program: str
    words: list[str]
    folder: str
    environment: dict[str, str]
    words_end: int
    """The address after its last word."""

    @classmethod
    def read(cls, pid: int) -> Process:
        root = Path("/proc", str(pid))
        fields = (root / "stat").read_bytes().rpartition(b")")[2].split()
        words, variables = (
            os.fsdecode((root / name).read_bytes()).split("\0")[:-1]
            for name in ("cmdline", "environ")
        )
        return cls(
            pid,
            int(fields[_PARENT]),
            os.readlink(root / "exe"),
            words,
            os.readlink(root / "cwd"),
            dict(variable.partition("=")[::2] for variable in variables),
            int(fields[_ARGUMENTS_END]),
        )


class Tracer:
    def __init__(self, command: Sequence[str]) -> None:
        self.status: int | None = None
        """The command's exit code, once it has ended."""
        gate, opener = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            os.close(opener)
            _become(command, gate)
        traced = _ptrace(_SEIZE, self.pid, _ON_FORK_VFORK_CLONE_AND_EXEC)
        self.refusal = "" if traced else os.strerror(ctypes.get_errno())
        """Why the system does not let us trace, if so. The command runs all the same."""
        self.alive = {self.pid}
        """The processes and threads that are traced."""
        self._stopped: dict[int, Process] = {}
        os.close(gate)
        os.close(opener)

    def poll(self) -> Iterator[Process]:
        """The processes that have started a program. Each waits for `follow` or `release`."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG | _THREADS_TOO)
            except ChildProcessError:
                self.alive.clear()
                return
            if not pid:
                return
            if not os.WIFSTOPPED(status):
                self.alive.discard(pid)
                self._stopped.pop(pid, None)
                if pid == self.pid:
                    code = os.waitstatus_to_exitcode(status)
                    self.status = code if code >= 0 else 128 - code
                continue
            self.alive.add(pid)
            event, number = status >> 16, os.WSTOPSIG(status)
            if event == _EXEC_EVENT:
                try:
                    self._stopped[pid] = Process.read(pid)
                except OSError:
                    _ptrace(_CONTINUE, pid)
                else:
                    yield self._stopped[pid]
            elif event == _STOP_EVENT and number != signal.SIGTRAP:
                # After Ctrl-Z it must stay stopped until it gets SIGCONT.
                _ptrace(_LISTEN, pid)
            else:
                _ptrace(_CONTINUE, pid, 0 if event else number)

    def follow(self, process: Process) -> None:
        """Lets a process go on, and watches what it starts."""
        if self._is_stopped(process):
            _ptrace(_CONTINUE, self._stopped.pop(process.pid).pid)

    def release(self, process: Process) -> None:
        """Lets a process go on, untraced."""
        if self._is_stopped(process):
            _ptrace(_DETACH, self._stopped.pop(process.pid).pid)
            self.alive.discard(process.pid)

    def skip(self, shell: Process, said: str) -> None:
        """For `sh -c COMMAND`: prints in its name, and turns the command into one that succeeds."""
        if not self._is_stopped(shell):
            return
        if said:
            # A long text waits for ninja to read it, and ninja may be waiting for the next `poll`.
            # To ninja a command ends only when its pipe is closed, so no text comes too late.
            errors = os.open(f"/proc/{shell.pid}/fd/2", os.O_WRONLY | os.O_APPEND)
            threading.Thread(target=_write, args=(errors, said), daemon=True).start()
        with open(f"/proc/{shell.pid}/mem", "r+b", buffering=0) as memory:
            memory.seek(shell.words_end - len(os.fsencode(shell.words[-1])) - 1)
            memory.write(b":\0")

    def send(self, number: int, *, only_the_stopped: bool) -> None:
        """Sends a signal once to each traced process."""
        for pid in self._stopped if only_the_stopped else self.alive:
            with suppress(OSError):
                if f"\nTgid:\t{pid}\n" in Path(f"/proc/{pid}/status").read_text("latin-1"):
                    os.kill(pid, number)

    def _is_stopped(self, process: Process) -> bool:
        """Not if it was killed. Its id may then be another's."""
        return self._stopped.get(process.pid) is process


def still_running(pids: set[int]) -> set[int]:
    return {pid for pid in pids if os.path.exists(f"/proc/{pid}")}


def _write(descriptor: int, text: str) -> None:
    with suppress(OSError), open(descriptor, "wb") as file:
        file.write(os.fsencode(text))


def _become(command: Sequence[str], gate: int) -> None:
    """Runs in the child. The gate opens when the parent traces it."""
    status = 126
    try:
        os.read(gate, 1)
        process.become(command)
    except OSError as error:
        print(f"cubinet wrap: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        status += isinstance(error, FileNotFoundError)
    finally:
        sys.stderr.flush()
        os._exit(status)
