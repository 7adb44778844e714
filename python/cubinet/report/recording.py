"""Records one Bazel command. Nothing that goes wrong here may fail or hide the build."""

from __future__ import annotations

import contextlib
import gc
import time
from pathlib import Path

from cubinet.bazel import bazelrc
from cubinet.core.errors import CubinetError
from cubinet.report import carry, events, history, records, spawns, summary
from cubinet.report.graph import Build, Graph

_LOG, _EVENTS = "execution_log_compact_file", "build_event_json_file"
# Bazel writes one execution log at most.
_OTHER_LOGS = ("execution_log_json_file", "execution_log_binary_file")


class Recording:
    def __init__(self, root: Path, command: str) -> None:
        self.flags: list[str] = []
        """The flags that make Bazel write its logs, to files that end with this process."""
        self._root = root
        self._command = command
        self._started = time.time()
        self._files: dict[str, Path] = {}
        self._open = contextlib.ExitStack()
        self._obstacle = ""
        self._graph = Graph()

    @classmethod
    def start(cls, workspace_root: Path, user_arguments: list[str]) -> Recording:
        """`user_arguments` are all of them: startup options, command, flags and targets."""
        recording = cls(workspace_root, bazelrc.command(user_arguments))
        try:
            recording.flags = recording._prepare(bazelrc.effective(workspace_root, user_arguments))
        except Exception as error:
            recording._obstacle = _describe(error)
        return recording

    def before_retry(self) -> None:
        """Keeps the actions of an attempt whose log the next one will overwrite."""
        try:
            if not self._obstacle:
                self._read_log()
        except Exception as error:
            self._obstacle = _describe(error)

    def finish(self, returncode: int) -> str:
        """Stores the build and returns its summary, which is empty if nothing was built."""
        # A large graph is millions of objects without a cycle, which the collector keeps visiting.
        gc.disable()
        try:
            if not self._obstacle:
                return self._store(returncode)
        except Exception as error:
            self._obstacle = _describe(error)
        finally:
            gc.enable()
            self._open.close()
        # Without this mark, `cubinet report` would pass an older build off as this one.
        with contextlib.suppress(Exception):
            history.History(self._root).mark_gap(self._obstacle)
        return f"cubinet: this build is not recorded: {self._obstacle}"

    def _prepare(self, given: dict[str, str]) -> list[str]:
        given = {name.removeprefix("experimental_"): value for name, value in given.items()}
        if other := next(filter(given.get, _OTHER_LOGS), None):
            raise CubinetError(f"--{other} excludes the log that cubinet reads; use --{_LOG}")
        if given.get(_LOG) == "":
            raise CubinetError(f"an empty --{_LOG} turns recording off")
        flags = [rf"--remote_download_regex=.*/_cubinet/.*\.({'|'.join(records.KINDS)})"]
        for name, folder in {_LOG: Path.cwd(), _EVENTS: self._root}.items():
            if value := given.get(name):
                self._files[name] = folder / bazelrc.path(self._root, value)
            else:
                self._files[name] = events.nameless_file(self._open)
                flags.append(f"--{name}={self._files[name]}")
        if not given.get(_EVENTS):
            # Bazel would otherwise upload the execution log, which events name, to a remote cache.
            flags.append(f"--no{_EVENTS}_path_conversion")
        return flags

    def _store(self, returncode: int) -> str:
        seconds = round(time.time() - self._started, 3)
        seen = events.read(self._files[_EVENTS]) if self._written(_EVENTS) else events.Events()
        builds = history.History(self._root)
        graph = self._graph
        command = " ".join([self._command, *seen.patterns])
        build = Build(graph, self._started, seconds, returncode, command)
        if not (self._read_log() and seen.execroot) and not returncode:
            raise CubinetError(f"--{_LOG} and --{_EVENTS} must both name plain files")
        build.unknown = carry.complete(graph, builds.last_graph(seen.execroot), seen.outputs)
        if seen.execroot:
            records.collect(build, seen.execroot)
        builds.add(build, seen.execroot)
        return summary.render(build) if build.unknown or any(build.members()) else ""

    def _read_log(self) -> bool:
        if written := self._written(_LOG):
            spawns.read(self._files[_LOG], self._started, self._graph)
        return written

    def _written(self, name: str) -> bool:
        """A user's file may be left from an earlier build, or be a pipe that others read."""
        file = self._files[name]
        if not file.is_file():
            return False
        # File times come from a coarser clock.
        return file.stat().st_size > 0 and file.stat().st_mtime > self._started - 0.05


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, CubinetError | OSError) else type(error).__name__
