"""Runs a build within the memory budget, retries it if a cache fails, and prints a summary."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from cubinet import budget, settings
from cubinet.bazel import bazelrc, disk_cache, memory_log, process
from cubinet.bazel.command_line import CommandLine
from cubinet.launcher import repair
from cubinet.notice import say
from cubinet.report.recording import Recording
from cubinet.store.shelf import EVERYTHING, Shelf

if TYPE_CHECKING:
    from cubinet.bazel.remote import Remote

# Exit codes of Bazel.
_INTERRUPTED, _REMOTE_ERROR, _EVICTED = 8, 34, 39


def run(bazel: list[str], line: CommandLine, workspace: Path) -> int:
    max_bytes = settings.disk_cache_bytes()
    # Only Bazel knows which parts the build needs, and a prune in another container cannot see it.
    Shelf("parts").lease(EVERYTHING)
    limited = line.with_defaults(_budget())
    with ExitStack() as stack:
        if log := settings.memory_log():
            stack.enter_context(memory_log.record(log))
        remote = None
        if settings.remote_cache() or settings.remote_executor():
            # Imported here because its HTTP and TLS modules would slow every other build.
            from cubinet.bazel.remote import connect

            remote = stack.enter_context(connect(bazelrc.effective(workspace, line.words)))
        recording = Recording.start(workspace, line.words)

        def attempt(line: CommandLine, remote: Remote | None) -> tuple[int, str | None]:
            started = time.time()
            outcome = _attempt(bazel, line, remote)
            _repair(workspace, [*recording.flags, *line.words], started)
            return outcome

        status = _recover(attempt, limited.with_defaults(recording.flags), remote, recording)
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


def _repair(workspace: Path, words: list[str], started: float) -> None:
    given = bazelrc.effective(workspace, words)
    paths = {
        name: workspace / bazelrc.path(workspace, value)
        for name in ("disk_cache", "build_event_json_file")
        if (value := given.get(name))
    }
    if events := paths.get("build_event_json_file"):
        own = settings.disk_cache()
        repair.after_build({own, paths.get("disk_cache", own)}, events, started)


def _recover(
    attempt: Callable[[CommandLine, Remote | None], tuple[int, str | None]],
    line: CommandLine,
    remote: Remote | None,
    recording: Recording,
) -> int:
    """Builds again if the shared cache failed. An attempt keeps what earlier ones finished."""
    status, fault = attempt(line, remote)
    if fault and status == _EVICTED:
        say(
            "warning: the cache lost or damaged a file; building again with every output downloaded"
        )
        line = line.with_overrides(["--remote_download_outputs=all"])
        recording.before_retry()
        status, fault = attempt(line, remote)
    if fault and remote:
        say(f"warning: {remote.name} {fault}; finishing the build without it")
        recording.before_retry()
        return _recover(attempt, line, None, recording)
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
