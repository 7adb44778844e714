"""Joins Bazel's runs for one wrapped command into one recorded build, for `report` and `why`."""

from __future__ import annotations

import time
from pathlib import Path

from cubinet.report import carry, history
from cubinet.report.graph import FAILED, FRESH, Build, Graph, fingerprint
from cubinet.report.spawns import DIGITS
from cubinet.wrap.workspace import Workspace

# Stands for the output base, so that `why` compares a wrapped build with another.
_SERIES = Path("/wrap")


class Record:
    def __init__(self, folder: Path, started: float) -> None:
        """`folder` is where the user ran the command."""
        self._history, self._started, self._graph = history.History(folder), started, Graph()
        self._status = 0

    def add(self, workspace: Workspace, started: float) -> None:
        """Takes over what the launcher has recorded of a run."""
        for file in history.History(workspace.root).files()[:1]:
            build = history.load(file)
            if build.started < started:
                return
            own, graph, offset = self._graph, build.graph, build.started - self._started
            for name, action in build.members():
                if action.outcome != FRESH or name not in own.actions:
                    own.actions[name] = action._replace(start=round(action.start + offset, 3))
            own.values |= graph.values
            own.links |= graph.links
            own.sets = graph.sets | own.sets
            self._name_the_files(workspace.listings)
            self._status = build.returncode

    def finish(self) -> Build | None:
        """Stores the build, unless Bazel had no part in it."""
        if not self._graph.actions:
            return None
        carry.complete(self._graph, self._history.last_graph(_SERIES), {})
        seconds = round(time.time() - self._started, 3)
        # A compile that was built ahead may have failed only for lack of a generated header.
        status = self._status or int(any(a.outcome == FAILED for a in self._graph.actions.values()))
        build = Build(self._graph, self._started, seconds, status, "wrap")
        self._history.add(build, _SERIES)
        return build

    def _name_the_files(self, listings: dict[str, dict[str, str]]) -> None:
        """Puts in the place of an input the files that it stands for, which `why` then names."""
        sets, named = self._graph.sets, dict[str, str]()
        for name, (files, below) in list(sets.items()):
            for path in files.keys() & listings.keys():
                if path not in named:
                    listed = {file: digest[:DIGITS] for file, digest in listings[path].items()}
                    named[path] = fingerprint(repr(listed).encode())
                    sets[named[path]] = listed, []
                files = {other: digest for other, digest in files.items() if other != path}
                sets[name] = files, (below := [*below, named[path]])
