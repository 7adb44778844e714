"""Child processes that get the launcher's signals and cannot outlive it."""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

_PR_SET_PDEATHSIG = 1
ENDING = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def start(
    command: Sequence[str], environment: Mapping[str, str], output: int | None = None
) -> subprocess.Popen[bytes]:
    """Call this on the main thread: Linux ends the child when the calling thread ends."""
    prctl = ctypes.CDLL(None).prctl

    def prepare() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        # A shell's background job ignores SIGINT, and its children could then not be cancelled.
        for number in ENDING:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])

    # In a session of its own the child gets each Ctrl-C only once, from us. That matters because
    # Bazel kills its server at the third.
    return subprocess.Popen(
        command,
        env=environment,
        stdout=output,
        stderr=output,
        close_fds=False,
        start_new_session=True,
        preexec_fn=prepare,
    )


def wait(child: subprocess.Popen[bytes]) -> tuple[int, bool]:
    """Forwards signals until the child ends. Returns its status, and whether one cancelled it."""
    received = []

    def forward(number: int, _: object) -> None:
        received.append(number)
        child.send_signal(number)

    def suspend(number: int, _: object) -> None:
        child.send_signal(signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        child.send_signal(signal.SIGCONT)

    handlers = {**dict.fromkeys((*ENDING, signal.SIGQUIT), forward), signal.SIGTSTP: suspend}
    previous = {
        number: signal.signal(number, handler)
        for number, handler in handlers.items()
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        status = child.wait()
    finally:
        for number, before in previous.items():
            signal.signal(number, before)
    return 128 - status if status < 0 else status, any(number in ENDING for number in received)


def become(command: Sequence[str], environment: Mapping[str, str] | None = None) -> NoReturn:
    """Replaces this process, with the signals that Python ignores back at their defaults."""
    sys.stdout.flush()
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if environment is None:
        os.execvp(command[0], list(command))
    os.execvpe(command[0], list(command), environment)
