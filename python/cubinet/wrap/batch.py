"""One run of Bazel over many compiles. Each is reported as soon as it is finished."""

from __future__ import annotations

import os
import re
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from subprocess import Popen
from typing import IO

from cubinet import settings
from cubinet.bazel import process
from cubinet.report import events
from cubinet.wrap.workspace import Workspace

Outputs = dict[str, Path]
"""By extension."""

_IDLE_SECONDS = 900
_PROGRESS_SECONDS = 5
_NEWS = re.compile(r"cubinet: (installing|warning|another process)|cubinet-memory/")
_PROGRESS = re.compile(r"\[[\d,]+ / [\d,]+\] Compiling ")


def launch(workspace: Workspace, *words: str) -> Popen[bytes]:
    """Starts the launcher. The current folder must be the workspace."""
    command = [sys.executable, "-m", "cubinet", "bazel", f"--max_idle_secs={_IDLE_SECONDS}", *words]
    with workspace.log.open("ab") as log:
        return process.start(command, settings.backend_environment(), log.fileno())


class Batch:
    def __init__(self, workspace: Workspace, jobs: int) -> None:
        """Builds all targets of the workspace. Unless `jobs` is zero, it bounds the local ones."""
        self.started = time.time()
        self.first_error = ""
        """The first that Bazel or the launcher named."""
        self._open = ExitStack()
        event_file = events.nameless_file(self._open)
        self._events, self._log = (
            self._open.enter_context(path.open("rb")) for path in (event_file, workspace.log)
        )
        self._log.seek(0, os.SEEK_END)
        self._execroot, self._files = Path(), dict[str, list[str]]()
        self._shown = time.monotonic()
        self._child = launch(
            workspace,
            *("build", "//:all", "--keep_going", "--color=no", "--curses=no", "--show_result=0"),
            "--experimental_convenience_symlinks=ignore",
            # No target here reads it, and each new value would make Bazel analyse all of them anew.
            "--@cubinet//cuda_rules:links=",
            f"--build_event_json_file={event_file}",
            "--nobuild_event_json_file_path_conversion",
            *([f"--local_resources=cpu={jobs}"] if jobs else []),
        )

    def is_running(self) -> bool:
        return self._child.poll() is None

    def cancel(self) -> None:
        self._child.send_signal(signal.SIGINT)

    def close(self) -> None:
        self._open.close()

    def finished(self) -> Iterator[tuple[str, Outputs]]:
        """The targets that have ended since the last call. One that failed has no outputs."""
        # The launcher starts the file anew if it has to build again without a shared cache.
        if os.fstat(self._events.fileno()).st_size < self._events.tell() or not self.is_running():
            self._events.seek(0)
        kinds = ("workspace", "namedSet", "targetCompleted")
        for event in events.decode(_whole_lines(self._events), *kinds):
            self._execroot = events.execroot(event) or self._execroot
            if "namedSet" in event["id"]:
                self._files[event["id"]["namedSet"]["id"]] = list(events.files(event))
            elif "completed" in event:
                groups = event["completed"].get("outputGroup", [])
                sets = [own["id"] for group in groups for own in group["fileSets"]]
                paths = [path for name in sets for path in self._files.get(name, [])]
                outputs = {path.rpartition(".")[2]: self._execroot / path for path in paths}
                name = event["id"]["targetCompleted"]["label"].partition(":")[2]
                if event["completed"].get("success"):
                    yield name, outputs
                # After any other failure, such as a cache's, Bazel or the launcher may try again.
                elif "NON_ZERO_EXIT" in str(event["completed"].get("failureDetail")):
                    yield name, {}

    def news(self) -> Iterator[str]:
        """The lines of Bazel's output that a user who waits should see."""
        for line in (raw.decode(errors="replace").rstrip() for raw in _whole_lines(self._log)):
            if _NEWS.match(line):
                yield line.removeprefix("cubinet: ")
            elif _PROGRESS.match(line) and time.monotonic() - self._shown > _PROGRESS_SECONDS:
                self._shown = time.monotonic()
                yield line
            elif line.startswith(("ERROR: ", "FATAL: ", "cubinet: ")) and "cache hit" not in line:
                self.first_error = self.first_error or line.partition(": ")[2]


def _whole_lines(file: IO[bytes]) -> list[bytes]:
    lines = file.readlines()
    if lines and not lines[-1].endswith(b"\n"):
        file.seek(-len(lines.pop()), os.SEEK_CUR)
    return lines
