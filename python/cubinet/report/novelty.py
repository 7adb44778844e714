"""Says what is new about an action that another build lacks: its target, source or gencode."""

from __future__ import annotations

from cubinet.report import changes
from cubinet.report.graph import ABSENT, Graph, Place, place


class Novelty:
    def __init__(self, graph: Graph, other: Graph) -> None:
        self._graph = graph
        self._producers = graph.producers()
        self._found: dict[str, set[tuple[str, str]]] = {}
        # A target that the other build left out is known as it was last built.
        built = {action.label for action in other.actions.values() if action.outcome != ABSENT}
        self._known: dict[str, set[tuple[str, str]]] = {}
        for name, action in other.actions.items():
            if action.outcome != ABSENT or action.label not in built:
                self._known.setdefault(action.label, set()).update(_facets(place(name)))

    def of(self, name: str) -> set[tuple[str, str]]:
        """Pairs of kind and subject. A link or a wheel is new through what it is made of."""
        if name not in self._found:
            self._found[name] = self._own(name) or {
                pair
                for path in self._graph.files(self._graph.actions[name].inputs)
                if path in self._producers
                for pair in self.of(self._producers[path])
                if pair[0] != "toolchain"
            }
        return self._found[name]

    def _own(self, name: str) -> set[tuple[str, str]]:
        label, at = self._graph.actions[name].label, place(name)
        if label not in self._known:
            part = changes.toolchain_part(label)
            return {("toolchain", part) if part else ("target", label)}
        for kind, value in _facets(at):
            if (kind, value) in self._known[label]:
                continue
            if kind == "gencode":
                cubin = f"{name.rpartition('/')[0]}/sm_{value}.cubin"
                value = f"sm_{value}" if cubin in self._graph.actions else at.gencode
            return {(kind, f"{value} of {label}" if kind == "variant" else value)}
        return set()


def _facets(at: Place) -> list[tuple[str, str]]:
    values = at._asdict() | {"gencode": at.gencode.partition("_")[2]}
    return [(kind, value) for kind, value in values.items() if value]
