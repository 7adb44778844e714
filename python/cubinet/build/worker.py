"""Serves Bazel's JSON protocol for persistent workers, so that Python starts once for many steps.

A worker runs outside Bazel's sandbox. The steps read only the files that their arguments name, and
run every tool in a sandbox of their own.
"""

from __future__ import annotations

import io
import json
import os
import select
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout


def serve(execute: Callable[[list[str]], int]) -> int:
    if os.getpgrp() != os.getpid():
        os.setpgrp()
    signal.signal(signal.SIGTERM, _stop)
    threading.Thread(target=_outlive_nobody, daemon=True).start()
    for line in sys.stdin.buffer:
        request = json.loads(line)
        with redirect_stderr(io.StringIO()) as said, redirect_stdout(said):
            try:
                status = execute(request["arguments"])
            except Exception:
                traceback.print_exc()
                status = 1
        text = said.getvalue().encode(errors="replace").decode()
        answer = {"exitCode": status, "output": text, "requestId": request.get("requestId", 0)}
        print(json.dumps(answer), flush=True)
    return 0


def _stop(*_: object) -> None:
    """Ends the running tool too, and unwinds, which removes the step's sandbox."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(0, signal.SIGTERM)
    sys.exit(1)


def _outlive_nobody() -> None:
    """After Bazel's server is killed, a step must not write over the outputs of the next build."""
    closing = select.poll()
    closing.register(sys.stdin, select.POLLHUP)
    closing.poll()
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
