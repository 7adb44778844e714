"""Says what is new about an action that another build lacks: its target, source or gencode."""

from __future__ import annotations

from cubinet import vendors
from cubinet.report import changes
from cubinet.report.graph import ABSENT, Graph, Place


class Novelty:
    def __init__(self, graph: Graph, other: Graph) -> None:
        self._graph = graph
        self._producers = graph.producers()
        self._found: dict[str, set[tuple[str, str]]] = {}
        self._gencodes: dict[str, dict[str, set[str]]] = {}
        for action in graph.actions.values():
            if gencode := action.place.gencode:
                own = self._gencodes.setdefault(action.label, {})
                own.setdefault(_arch(gencode), set()).add(gencode)
        # A target that the other build left out is known as it was last built.
        built = {action.label for action in other.actions.values() if action.outcome != ABSENT}
        self._known: dict[str, set[tuple[str, str]]] = {}
        for action in other.actions.values():
            if action.outcome != ABSENT or action.label not in built:
                self._known.setdefault(action.label, set()).update(_facets(action.place))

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

    def beside(self, name: str) -> set[tuple[str, str]]:
        """The new gencodes of its target. With a second one, the first gets a wheel of its own."""
        label = self._graph.actions[name].label
        return {
            ("gencode", vendors.in_order(gencodes)[0])
            for arch, gencodes in self._gencodes.get(label, {}).items()
            if ("gencode", arch) not in self._known.get(label, ())
        }

    def _own(self, name: str) -> set[tuple[str, str]]:
        label, at = self._graph.actions[name].label, self._graph.actions[name].place
        if label not in self._known:
            part = changes.toolchain_part(label)
            return {("toolchain", part) if part else ("target", label)}
        for kind, value in _facets(at):
            if (kind, value) in self._known[label]:
                continue
            if kind == "gencode":
                # All passes for one architecture are named after its final image.
                value = vendors.in_order(self._gencodes[label][value])[0]
            return {(kind, f"{value} of {label}" if kind == "variant" else value)}
        return set()


def _facets(at: Place) -> list[tuple[str, str]]:
    values = {
        "source": at.source,
        "variant": at.variant,
        "gencode": at.gencode and _arch(at.gencode),
    }
    return [(kind, value) for kind, value in values.items() if value]


def _arch(gencode: str) -> str:
    return vendors.of_gencode(gencode).arch_of(gencode)
