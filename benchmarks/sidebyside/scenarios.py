"""Takes one contender through the scenarios on one corpus."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.sidebyside import machine_code
from benchmarks.sidebyside.contenders import Contender, Wheels
from benchmarks.sidebyside.corpus import Corpus
from benchmarks.sidebyside.measure import Sample

BUILDS = {
    "cold": "Cold, one fat wheel",
    "cold-per-arch": "Cold, one wheel per architecture",
    "warm": "Warm cache, new runner",
    "elsewhere": "Warm cache, new runner at other paths",
    "unreached-header": "Edit a header that no source reaches",
    "add-gencode": "Add one gencode",
    "cached-gencode": "One of the cached gencodes",
}
# Edits pile up, more for a faster contender, so those that change the SASS come last.
EDITS: dict[str, tuple[str, Callable[[Corpus, int], None]]] = {
    "no-change": ("Live: no change", lambda corpus, number: None),
    "edit-host": ("Live: host code changed", Corpus.edit_host),
    "edit-header": ("Live: a reached header changed", Corpus.edit_reached_header),
    "edit-kernel": ("Live: a kernel's line changed", Corpus.edit_kernel),
    "grow-kernel": ("Live: a line added to a kernel", Corpus.grow_kernel),
}
TITLES = BUILDS | {name: title for name, (title, _) in EDITS.items()}


@dataclass
class Result:
    samples: list[Sample] = field(default_factory=list)
    code: dict[str, dict[str, str]] = field(default_factory=dict)
    """The first sample's SASS, by wheel and kernel."""
    as_cold: bool = False
    """Without a cache the command is the cold one, and that measurement stands for it."""


def runs(seconds: float, longest: float = 10) -> int:
    """How often to run a row, given how long its first run took."""
    return 5 if seconds < 3 else 3 if seconds < longest else 1


class Session:
    def __init__(self, contender: Contender, once: bool) -> None:
        self._contender = contender
        self._once = once
        self._snapshot = contender.cache.with_name("after-cold")
        self._cold: Result | None = None
        self._live = False
        gencodes = contender.corpus.gencodes
        self._fat, self._one = {"jit_cache": gencodes}, {"jit_cache": gencodes[:1]}

    def run(self, scenario: str) -> Result:
        contender, corpus = self._contender, self._contender.corpus
        if scenario in EDITS:
            return self._edit(scenario)
        if scenario == "cold":
            return self._fill()
        if scenario == "cold-per-arch":
            wheels = {f"jit_cache_sm{g.replace('.', '')}": [g] for g in corpus.gencodes}
            return self._repeat(wheels, lambda _: self._reset(warm=False))
        if not contender.caches and scenario in ("warm", "elsewhere", "unreached-header"):
            return Result(self._fill().samples, self._fill().code, as_cold=True)
        wheels = {
            "add-gencode": {"jit_cache": [*corpus.gencodes, corpus.further_gencode]},
            "cached-gencode": self._one,
        }.get(scenario, self._fat)

        def prepare(number: int) -> None:
            self._reset(
                warm=True, runner=f"other-{number}" if scenario == "elsewhere" else "runner"
            )
            if scenario == "unreached-header":
                contender.corpus.edit_unreached_header(number)

        result = self._repeat(wheels, prepare, 30 if scenario in ("warm", "elsewhere") else 10)
        self._live = scenario == "cached-gencode"
        return result

    def _fill(self) -> Result:
        if not self._cold:
            self._cold = self._repeat(self._fat, lambda _: self._reset(warm=False))
            self._contender.stop()
            shutil.copytree(self._contender.cache, self._snapshot, copy_function=os.link)
        return self._cold

    def _reset(self, *, warm: bool, runner: str = "runner") -> None:
        if warm := warm and self._contender.caches:
            self._fill()
        self._contender.replace_cache(self._snapshot if warm else None)
        self._contender.new_runner(runner)
        self._live = False

    def _edit(self, scenario: str) -> Result:
        """Every edit is new, so that no cache has seen it."""
        contender = self._contender
        if not self._live:
            self._reset(warm=True)
            contender.build(self._one)
            self._live = True
        first = 10 * list(EDITS).index(scenario)
        return self._repeat(self._one, lambda n: EDITS[scenario][1](contender.corpus, first + n))

    def _repeat(
        self, wheels: Wheels, prepare: Callable[[int], None], longest: float = 10
    ) -> Result:
        result = Result()
        samples = result.samples
        while not samples or len(samples) < (
            1 if self._once else runs(samples[0].seconds, longest)
        ):
            prepare(len(samples) + 1)
            samples.append(self._contender.build(wheels))
            if len(samples) == 1:
                result.code = {w: machine_code.digests(self._contender.built(w)) for w in wheels}
        return result
