"""Runs a command that builds: within the budget, past the cache's faults, and with a summary."""

from __future__ import annotations

import sys
import threading
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from cubinet import budget, settings
from cubinet.bazel import disk_cache, memory_log, process
from cubinet.bazel.command_line import CommandLine
from cubinet.report.recording import Recording

if TYPE_CHECKING:
    from cubinet.bazel.remote import Remote

# Exit codes of Bazel.
_INTERRUPTED, _REMOTE_ERROR, _EVICTED = 8, 34, 39


def run(bazel: list[str], line: CommandLine, workspace: Path) -> int:
    max_bytes = settings.disk_cache_bytes()
    limited = line.with_defaults(_budget())
    with ExitStack() as stack:
        if target := settings.memory_log():
            stack.enter_context(memory_log.record(target))
        remote = None
        if settings.remote_cache() or settings.remote_executor():
            # Imported here because its HTTP and TLS modules would slow every other build.
            from cubinet.bazel.remote import connect

            remote = stack.enter_context(connect())
        recording = Recording.start(workspace, line.words)
        status = _recover(bazel, limited.with_defaults(recording.flags), remote, recording)
    if summary := recording.finish(status):
        print(summary.rstrip("\n"), file=sys.stderr, flush=True)
    disk_cache.trim_when_due(settings.disk_cache(), max_bytes)
    return status


def _budget() -> list[str]:
    # The last third is for Bazel's JVM, whose heap may grow to a quarter, and for all else.
    megabytes = budget.memory_bytes() * 2 // 3 >> 20
    cpus = budget.cpus()
    return [
        f"--jobs={cpus}",
        f"--local_resources=cpu={cpus}",
        f"--local_resources=memory={megabytes}",
    ]


def _recover(
    bazel: list[str], line: CommandLine, remote: Remote | None, recording: Recording
) -> int:
    """Each further attempt keeps what the earlier ones finished."""
    status, fault = _attempt(bazel, line, remote)
    if fault and status == _EVICTED:
        _warn("the cache lost or damaged a file; building again with every output downloaded")
        line = line.with_overrides(["--remote_download_outputs=all"])
        recording.before_retry()
        status, fault = _attempt(bazel, line, remote)
    if fault and remote:
        _warn(f"{remote.name} {fault}; finishing the build without it")
        recording.before_retry()
        return _recover(bazel, line, None, recording)
    return status


def _attempt(bazel: list[str], line: CommandLine, remote: Remote | None) -> tuple[int, str | None]:
    """Bazel's exit code, and what the cache did if it is to blame."""
    words = line.with_defaults(remote.flags if remote else []).words
    child = process.start([*bazel, *words], settings.bazel_environment())
    silent = threading.Event()

    def give_up() -> None:
        silent.set()
        child.terminate()

    with remote.check.watch(give_up) if remote and remote.check else nullcontext():
        status, cancelled = process.wait(child)
    if cancelled:
        # A build that was told to stop must not go on to start its program.
        return status or _INTERRUPTED, None
    if status and silent.is_set():
        return status, "stopped answering"
    return status, "keeps failing" if status in (_REMOTE_ERROR, _EVICTED) else None


def _warn(text: str) -> None:
    print(f"cubinet: warning: {text}", file=sys.stderr, flush=True)
