"""Runs a command, and measures it together with the servers that it starts."""

from __future__ import annotations

import ctypes
import os
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from inotify_simple import INotify, flags

from cubinet.core.errors import CubinetError

_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.2


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    folder: Path
    environment: Mapping[str, str]

    def run(self) -> str:
        """What it printed."""
        done = subprocess.run(
            self.words,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        if done.returncode:
            raise CubinetError(f"{Path(self.words[0]).name} failed:\n{done.stdout[-6000:]}")
        return done.stdout


@dataclass
class Sample:
    seconds: float = 0
    cpu_seconds: float = 0
    """Of the whole machine, which must have nothing else to do."""
    peak_bytes: int = 0
    """The resident memory of all its processes together."""
    read_bytes: int = 0
    written_bytes: int = 0
    cache_bytes: int = 0
    steps: dict[str, tuple[int, float]] = field(default_factory=dict)
    """cubinet's misses, and their seconds, by mnemonic."""


def measure(command: Command, cache: Path) -> tuple[Sample, str]:
    """The sample, and the command's output."""
    # Servers detach from the command, and so become children of this process.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    sample, done, before = Sample(), threading.Event(), _sizes(cache)
    opened: set[str] = set()
    with INotify() as events:
        folders = {events.add_watch(at, flags.CLOSE_NOWRITE): at for at, _, _ in os.walk(cache)}

        def watch() -> None:
            last = False
            while not last:
                last = done.wait(_SAMPLE_SECONDS)
                sample.peak_bytes = max(sample.peak_bytes, _resident())
                opened.update(f"{folders[e.wd]}/{e.name}" for e in events.read(0) if e.wd > 0)

        watcher = threading.Thread(target=watch)
        # Or this command would pay for the writes of the one before it.
        os.sync()
        busy, start = _busy(), time.monotonic()
        watcher.start()
        try:
            output = command.run()
            sample.seconds, sample.cpu_seconds = time.monotonic() - start, _busy() - busy
        finally:
            done.set()
            watcher.join()
    after = _sizes(cache)
    sample.read_bytes = sum(before.get(path, 0) for path in opened)
    sample.written_bytes = sum(size for path, size in after.items() if path not in before)
    sample.cache_bytes = sum(after.values())
    return sample, output


def stop_servers(command: Command) -> None:
    """Bazel's `shutdown` waits until its server is collected, which falls to this process."""
    collector = threading.Thread(target=psutil.wait_procs, args=(psutil.Process().children(), 60))
    collector.start()
    command.run()
    collector.join()


def _busy() -> float:
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system + times.irq + times.softirq)


def _resident() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _sizes(cache: Path) -> dict[str, int]:
    sizes = {}
    for folder, _, names in os.walk(cache):
        for name in names:
            with suppress(FileNotFoundError):
                sizes[f"{folder}/{name}"] = os.path.getsize(f"{folder}/{name}")
    return sizes
