"""Keeps FlashInfer's spec generators from downloading, and from running what they compile."""

from __future__ import annotations

import os
import sys
from typing import Any

_OTHER_PROGRAMS = ("os.exec", "os.posix_spawn", "os.spawn", "os.system", "subprocess.Popen")
_NVCC_QUERIES = (["--version"], ["--list-gpu-arch"])


def enforce(nvcc: str) -> None:
    """From now on this process can open no socket, and start nothing but a query of `nvcc`."""
    queries = [[nvcc, *query] for query in _NVCC_QUERIES]

    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if event.startswith("socket.") and event != "socket.gethostname":
            raise PermissionError("it needs the network")
        # A child process would be free to connect.
        if event in _OTHER_PROGRAMS and (len(arguments) < 2 or list(arguments[1]) not in queries):
            raise PermissionError(f"it runs {os.path.basename(os.fsdecode(arguments[0]))}")

    sys.addaudithook(check)
