"""Which scenarios and contenders each corpus gets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.sidebyside import generated, loads, real, wrapped
from benchmarks.sidebyside.contenders import CONTENDERS, Contender
from benchmarks.sidebyside.corpus import Corpus
from benchmarks.sidebyside.scenarios import TITLES

GROWTH = "growth"
# The peers' build files for a library of the rules name the paths of their runner.
_SCENARIOS = tuple(name for name in TITLES if name != "elsewhere")


@dataclass(frozen=True)
class Entry:
    make: Callable[[Path], Corpus]
    scenarios: tuple[str, ...] = _SCENARIOS
    contenders: tuple[str, ...] = tuple(CONTENDERS)
    jit: Callable[[Path, Corpus, bool], loads.Loads] | None = None
    is_wrapped: bool = False

    @property
    def usual(self) -> tuple[str, ...]:
        return (*self.scenarios, *(loads.TITLES if self.jit else ()))

    @property
    def possible(self) -> tuple[str, ...]:
        """The scenarios that it runs when they are asked for."""
        if self.is_wrapped:
            return wrapped.SCENARIOS
        return (*_SCENARIOS, *(loads.TITLES if self.jit else ()), GROWTH)

    def contender(self, name: str) -> type[Contender]:
        return (wrapped.CONTENDERS if self.is_wrapped else CONTENDERS)[name]


def _generated(size: int, *gencodes: str) -> Callable[[Path], Corpus]:
    return lambda root: generated.library(root, size, list(gencodes))


def _wrapped(make: Callable[[Path], Corpus]) -> Entry:
    scenarios = ("cold", "elsewhere", "add-gencode")
    return Entry(make, scenarios, ("cubinet", "sccache", "ccache"), is_wrapped=True)


_SCALE = ("cold", "warm", "no-change", "edit-kernel", GROWTH)
FULL = {
    "flashinfer": Entry(real.flashinfer, jit=loads.against_flashinfer),
    "kernels": Entry(real.kernels, jit=loads.against_torch),
    "attention": Entry(
        real.attention, ("cold", "warm", "add-gencode", "cached-gencode", "edit-kernel")
    ),
    "generated-50": Entry(_generated(50, "9.0a"), (*_SCALE, "unreached-header")),
    # Filling a cache takes minutes here, and ccache is the peer to beat at 50.
    "generated-500": Entry(_generated(500, "9.0a"), _SCALE, ("cubinet", "ccache")),
    "extension": _wrapped(wrapped.extension),
    "causal-conv1d": _wrapped(wrapped.causal_conv1d),
    "gsplat": _wrapped(wrapped.gsplat),
}
QUICK = {"generated-2": Entry(_generated(2, "9.0a", "8.0"), (*_SCENARIOS, GROWTH))}
