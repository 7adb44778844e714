"""Completes a build's graph with the actions that were up to date, from the record before it."""

from __future__ import annotations

import time

from cubinet.report.graph import ABSENT, FRESH, Graph

# An action that no build has asked for in this time is forgotten.
_ABSENT_SECONDS = 30 * 86400
_OUR_PRODUCTS = (".whl", ".so", ".cubin", ".ptx", ".fatbin", ".o")


def complete(graph: Graph, earlier: Graph, outputs: dict[str, str]) -> int:
    """Adds to `graph`, and returns how many of its files no recorded action accounts for."""
    logged = dict(graph.actions)
    graph.actions = earlier.actions | logged
    graph.sets = earlier.sets | graph.sets
    graph.links = earlier.links | graph.links
    members, unknown = _reach(graph, set(logged), outputs)
    now = int(time.time())
    for name, action in earlier.actions.items():
        if name in logged:
            continue
        if name in members:
            graph.actions[name] = action._replace(outcome=FRESH)
        elif action.outcome != ABSENT:
            graph.actions[name] = action._replace(outcome=ABSENT, absent_since=now)
        elif now - action.absent_since > _ABSENT_SECONDS:
            del graph.actions[name]
    _drop_unused(graph, earlier)
    return unknown


def _reach(graph: Graph, members: set[str], outputs: dict[str, str]) -> tuple[set[str], int]:
    producers = graph.producers()
    seen: set[str] = set()
    unknown = set()
    waiting = [outputs, *graph.walk([graph.actions[name].inputs for name in members], seen)]
    while waiting:
        for path, digest in waiting.pop().items():
            path = graph.links.get(path, path)
            if (name := producers.get(path)) is None:
                # Bazel makes some files itself and logs nothing, as the links in `_solib`.
                built = path.startswith("bazel-out/") and "/_solib" not in path
                if built and path.endswith(_OUR_PRODUCTS):
                    unknown.add(path)
            elif digest and graph.actions[name].outputs[path] != digest:
                # A plain `bazel` has rebuilt it since, so what is recorded of it is untrue.
                unknown.add(path)
            elif name not in members:
                members.add(name)
                waiting += graph.walk([graph.actions[name].inputs], seen)
    # Nothing reads a validation's output. Bazel runs it whenever it builds what it checks.
    for name, action in graph.actions.items():
        if action.step == "CudaWarnings" and name not in members:
            logs = (path for path in graph.files(action.inputs) if path in producers)
            if all(producers[path] in members for path in logs):
                members.add(name)
    return members, len(unknown)


def _drop_unused(graph: Graph, earlier: Graph) -> None:
    actions = graph.actions.values()
    values = earlier.values | graph.values
    graph.values = {name: values[name] for action in actions for name in action.arguments}
    used: set[str] = set()
    roots = [name for action in actions for name in (action.inputs, action.tools)]
    read = {path for files in graph.walk(roots, used) for path in files}
    graph.sets = {name: members for name, members in graph.sets.items() if name in used}
    # A link is logged only when it is made, which may be a build before its reader runs.
    written = graph.producers()
    graph.links = {at: to for at, to in graph.links.items() if at in read or to in written}
