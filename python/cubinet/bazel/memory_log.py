"""Logs the whole job's memory while it builds, so that a killed runner leaves a trace."""

from __future__ import annotations

import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cubinet import budget
from cubinet.core.errors import InputError

_SECONDS = 2
_LARGEST = 4


@contextmanager
def record(destination: str) -> Iterator[None]:
    """Appends to a file, or writes to standard error for `-`."""
    done = threading.Event()
    with ExitStack() as stack:
        file = sys.stderr
        if destination != "-":
            try:
                path = Path(destination)
                path.parent.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context(path.open("a", encoding="utf-8"))
            except OSError as error:
                raise InputError(f"CUBINET_MEMORY_LOG names no writable file: {error}") from None

        def loop() -> None:
            while not done.is_set():
                with suppress(OSError):
                    print(sample(), file=file, flush=True)
                    os.fsync(file.fileno())
                done.wait(_SECONDS)

        thread = threading.Thread(target=loop, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(done.set)
        yield


def sample(process: Path = Path("/proc/self")) -> str:
    """One line. It gives only the names of processes, since arguments may hold secrets."""
    limit = budget.memory_bytes(process)
    sizes = sorted(_processes(), reverse=True)[:_LARGEST]
    return (
        f"cubinet-memory/1 {time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} "
        f"used_mb={_used(process, limit) >> 20} limit_mb={limit >> 20} "
        f"largest_mb={','.join(f'{name}:{size >> 20}' for size, name in sizes)}"
    )


def _used(process: Path, limit: int) -> int:
    """What counts against the limit, less the file cache that the kernel would drop first."""
    for folder in budget.cgroups("memory", process):
        if limit in budget.memory_limits(folder):
            usage = budget.numbers(folder / "memory.current")
            usage += budget.numbers(folder / "memory.usage_in_bytes")
            status = _table(folder / "memory.stat")
            return sum(usage) - status.get("total_inactive_file", status.get("inactive_file", 0))
    machine = _table(Path("/proc/meminfo"))
    return (machine["MemTotal"] - machine["MemAvailable"]) * 1024


def _table(path: Path) -> dict[str, int]:
    rows = re.findall(r"^(\w+):?\s+(\d+)", path.read_text(errors="replace"), re.MULTILINE)
    return {name: int(value) for name, value in rows}


def _processes() -> Iterator[tuple[int, str]]:
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            size = budget.numbers(folder / "statm")[1] * os.sysconf("SC_PAGE_SIZE")
            name = (folder / "comm").read_text(errors="replace").strip()
            yield size, re.sub(r"[^\w.+-]", "_", name, flags=re.ASCII)
