"""The figures of one run, as `--json` stores them."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field
from typing import Any

from benchmarks.sidebyside import loads, scenarios

FORMAT = 1
TITLES = scenarios.TITLES | loads.TITLES


@dataclass
class Row:
    corpus: str
    scenario: str
    samples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """The fields of each `Sample`, by contender."""
    as_cold: list[str] = field(default_factory=list)

    def median(self, contender: str, figure: str = "seconds") -> float:
        return float(statistics.median(sample[figure] for sample in self.samples[contender]))

    @property
    def peers(self) -> list[str]:
        return [name for name in self.samples if name != "cubinet"]

    @property
    def speedup(self) -> float | None:
        """Over the best peer."""
        if not self.peers or "cubinet" not in self.samples:
            return None
        return min(map(self.median, self.peers)) / self.median("cubinet")


@dataclass
class Results:
    machine: str
    rows: list[Row] = field(default_factory=list)
    growth: dict[str, dict[str, Any]] = field(default_factory=dict)
    format: int = FORMAT

    def row(self, corpus: str, scenario: str) -> Row:
        if not (found := [r for r in self.rows if (r.corpus, r.scenario) == (corpus, scenario)]):
            self.rows += (found := [Row(corpus, scenario)])
        return found[0]
