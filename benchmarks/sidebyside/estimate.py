"""FlashInfer's whole release, from its count of each action and their measured times."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.sidebyside.results import Results

WORKERS = (1, 8, 64)
WHOLE_GRAPH = "FlashInfer's whole graph"
_BASES = ("flashinfer", "attention")
# Assumed: what a remote worker spends on an action's inputs and outputs.
_TRANSFER_SECONDS = 0.3


def hours(results: Results) -> Iterator[tuple[str, list[float]]]:
    """For each corpus that was built cold, and each number of one-action workers."""
    graph = results.growth.get(WHOLE_GRAPH)
    for row in results.rows:
        if graph and row.corpus in _BASES and row.scenario == "cold" and "cubinet" in row.samples:
            steps = row.samples["cubinet"][0]["steps"]
            each = {
                name: total / count + _TRANSFER_SECONDS for name, (count, total) in steps.items()
            }
            work = sum(count * each.get(name, 0) for name, count in graph["actions"].items())
            # The last source to start still has all its steps before it.
            serial = graph["analysis_seconds"] + sum(each.values())
            yield row.corpus, [(serial + work / count) / 3600 for count in WORKERS]
