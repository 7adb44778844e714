"""Traces each miss of a build to the changes that it follows from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

from cubinet.report import changes
from cubinet.report.changes import Cause
from cubinet.report.graph import FAILED, RAN, Action, Build, Graph, configuration, short
from cubinet.report.novelty import Novelty

_FILES = ("file", "header", "source")

Older = Callable[[], Iterable[Build]]


def explain(build: Build, base: Build, older: Older = tuple) -> list[dict[str, Any]]:
    """The causes, costliest first. A miss with several causes counts towards each.

    `older` gives the builds before `base`, newest first. They matter where `base` left an action
    out of date, by failing or by not asking for it.
    """
    tracer = _Tracer(build, base, older)
    groups: dict[tuple[str, str], tuple[set[str], dict[str, Action]]] = {}
    for name, action in build.members():
        if action.outcome in (RAN, FAILED):
            for cause in tracer.miss(name):
                wordings, actions = groups.setdefault(cause[:2], (set(), {}))
                wordings.add(cause.change)
                actions[name] = action
    rows: list[dict[str, Any]] = [
        {
            "kind": kind,
            "subject": subject,
            "changes": sorted(wordings),
            "misses": len(actions),
            "seconds": round(sum(action.seconds for action in actions.values()), 3),
            "steps": dict(Counter(action.step for action in actions.values())),
            "outputs": sorted(map(short, actions)),
        }
        for (kind, subject), (wordings, actions) in sorted(groups.items())
    ]
    return sorted(rows, key=lambda row: -row["seconds"])


class _Tracer:
    def __init__(self, build: Build, base: Build, older: Older) -> None:
        self._graph, self._base, self._older = build.graph, base, older
        self._base_broke_off = base.returncode and any(base.members())
        self._producers = self._graph.producers()
        self._base_producers = base.graph.producers()
        self._generated = {short(path): path for path in self._producers}
        self._base_names = {short(name): name for name in base.graph.actions}
        self._added = Novelty(self._graph, base.graph)
        self._dropped = Novelty(base.graph, self._graph)
        self._traced: dict[tuple[str, int], set[Cause]] = {}

    def miss(self, name: str) -> set[Cause]:
        action, old = self._graph.actions[name], self._base.graph.actions.get(name)
        if old:
            return self._differences(name, self._base.graph) or {changes.of_nothing(old, action)}
        if other := self._base_names.get(short(name)):
            return {Cause("configuration", configuration(name), f"replaced {configuration(other)}")}
        if self._base_broke_off:
            return {Cause("base build", "failed", "before it came to these")}
        new = {Cause(*pair, "is new") for pair in self._added.of(name) or self._added.beside(name)}
        if self._base.unknown:
            gap = Cause("base build", "has gaps", "so these cannot be compared")
            return {cause for cause in new if cause.kind == "gencode"} or {gap}
        return new or {Cause("target", action.label, "has actions that the base build lacks")}

    def _differences(self, name: str, then: Graph) -> set[Cause]:
        if (name, id(then)) not in self._traced:
            self._traced[name, id(then)] = self._compare(name, then)
        return self._traced[name, id(then)]

    def _compare(self, name: str, then: Graph) -> set[Cause]:
        graph = self._graph
        old, new = then.actions[name], graph.actions[name]
        words = changes.arguments(then, old), changes.arguments(graph, new)
        found = set(changes.of_arguments(*words, new))
        was, now = then.files(old.inputs), graph.files(new.inputs)
        steady = {new.label} | (
            _labels(was, self._base_producers, self._base.graph)
            & _labels(now, self._producers, graph)
        )
        # These mostly follow from another change, and are named only where there is none.
        minor: set[Cause] = set()
        for path in {path for path, _ in was.items() ^ now.items()}:
            if path.endswith("/"):
                found.update(changes.of_folder(path, was, now))
            elif new.step == "CubinetSteps" and (driver := changes.of_driver(path)):
                found.add(driver)
            elif path.startswith("bazel-out/") and path.endswith(".params"):
                minor.add(Cause("target", new.label, "lists other files or settings"))
            elif path in was and path in now:
                found |= self._rewritten(path, was[path], then, new.place.source)
            else:
                causes = self._come_or_gone(path, path in now, steady)
                (minor if "/_cubinet/" in path and "/scan/" in path else found).update(causes)
        if not found and not minor and words[0] != words[1]:
            found.add(Cause("target", new.label, "passes other arguments"))
        return found or {c for c in minor if c.kind != "target"} or minor

    def _rewritten(self, path: str, digest: str, then: Graph, source: str = "") -> set[Cause]:
        """Why a file no longer has this digest. `source` is the one that its reader compiles."""
        was, path = then.links.get(path, path), self._graph.links.get(path, path)
        if was != path:
            return self._come_or_gone(path, True) | self._come_or_gone(was, False)
        name = self._producers.get(path)
        if name is None:
            return {changes.of_file(short(path), "changed")}
        for graph in self._graphs(then):
            if name in graph.actions and graph.actions[name].outputs.get(path) == digest:
                alike = Cause("output", short(path), "differs, though its inputs are the same")
                return (
                    self._of_scan(name, graph, source) or self._differences(name, graph) or {alike}
                )
        return {changes.of_file(short(path), "changed, in a build that is not recorded")}

    def _of_scan(self, name: str, then: Graph, source: str) -> set[Cause]:
        """Of all that made a scan run, what concerns one source, or without one any of them."""
        was, now = (_reached(graph.actions[name], source) for graph in (then, self._graph))
        if not (was and now):
            return set()
        found = {cause for cause in self._differences(name, then) if cause.kind not in _FILES}
        # A header that comes into reach mostly follows from a change to another file.
        changed = {path for path in was.keys() & now.keys() if was[path] != now[path]}
        for path in changed:
            found |= self._rewritten(self._generated.get(path, path), was[path], then)
        reach = {
            changes.of_file(path, "is now reached" if path in now else "is no longer reached")
            for path in was.keys() ^ now.keys()
        }
        return {cause for cause in found if cause.kind != "target"} or reach

    def _graphs(self, first: Graph) -> Iterator[Graph]:
        yield first
        yield from (build.graph for build in self._older())

    def _come_or_gone(self, path: str, come: bool, steady: Container[str] = ()) -> set[Cause]:
        """`steady` are the targets that the file's reader depends on in both builds."""
        graph = self._graph if come else self._base.graph
        name = (self._producers if come else self._base_producers).get(path)
        change = "is new" if come else "was dropped"
        if name is None:
            return {changes.of_file(short(path), change)}
        label = graph.actions[name].label
        if pairs := (self._added if come else self._dropped).of(name):
            return {Cause(*pair, change) for pair in pairs if come or pair[0] != "toolchain"}
        if not steady or label in steady or changes.toolchain_part(label):
            return set()
        return {Cause("target", label, change)}


def _reached(scan: Action, source: str) -> dict[str, str]:
    """The files of a source, or of those in a generated folder, with their digests."""
    return {
        path: digest
        for own, files in scan.records.get("reached", {}).items()
        if not source or f"{own}/".startswith(f"{source}/")
        for path, digest in files.items()
    }


def _labels(files: dict[str, str], producers: dict[str, str], graph: Graph) -> set[str]:
    return {graph.actions[producers[path]].label for path in files if path in producers}
