"""Which scenarios and contenders each corpus gets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.sidebyside import generated, loads, real
from benchmarks.sidebyside.contenders import CONTENDERS
from benchmarks.sidebyside.corpus import Corpus
from benchmarks.sidebyside.scenarios import TITLES

GROWTH = "growth"


@dataclass(frozen=True)
class Entry:
    make: Callable[[Path], Corpus]
    scenarios: tuple[str, ...] = tuple(TITLES)
    contenders: tuple[str, ...] = tuple(CONTENDERS)
    jit: Callable[[Path, Corpus, bool], loads.Loads] | None = None


def _generated(size: int, *gencodes: str) -> Callable[[Path], Corpus]:
    return lambda root: generated.library(root, size, list(gencodes))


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
}
QUICK = {"generated-2": Entry(_generated(2, "9.0a", "8.0"), (*TITLES, GROWTH))}
