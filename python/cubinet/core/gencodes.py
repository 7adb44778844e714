"""Gencodes, and the devices that each one runs on."""

import json
import os
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from cubinet.core.errors import InputError

# From the widest reach to the narrowest.
_SUFFIXES = ("", "f", "a")


@cache
def table() -> dict[str, Any]:
    """The facts about architectures. The Starlark rules read the same file."""
    with open(os.path.join(os.path.dirname(__file__), "gencodes.json"), "rb") as file:
        facts: dict[str, Any] = json.load(file)
    return facts


def version_tuple(version: str) -> tuple[int, ...]:
    """`13.0` as `(13, 0)`."""
    return tuple(int(part) for part in version.split("."))


def toolkit_targets(cuda: str) -> list[str]:
    """What a CUDA version compiles for, as `80` or `90a`. A row holds until the next row."""
    rows = table()["toolkits"]
    reached = [row for row in rows if version_tuple(row) <= version_tuple(cuda)]
    if not reached:
        raise InputError(f"CUDA {cuda} is not supported; use CUDA {next(iter(rows))} or later")
    return list(rows[reached[-1]].split())


def dotted(arch: int) -> str:
    """`86` as `8.6`."""
    return f"{arch // 10}.{arch % 10}"


class Gencode(NamedTuple):
    """One image: a cubin (`sm_90a`) or PTX (`compute_90`). Architectures are numbers like 90."""

    arch: int
    suffix: str = ""
    ptx: bool = False

    @classmethod
    def from_name(cls, name: str) -> "Gencode":
        """Reads a canonical name. What users type goes through `gencode_list.parse`."""
        kind, _, target = name.partition("_")
        suffix = target.lstrip("0123456789")
        digits = target.removesuffix(suffix)
        if kind not in ("sm", "compute") or suffix not in _SUFFIXES or not digits:
            raise InputError(f"{name!r} is not a gencode such as sm_90a or compute_90")
        return cls(int(digits), suffix, ptx=kind == "compute")

    @property
    def target(self) -> str:
        """The name without its kind: `90a`."""
        return f"{self.arch}{self.suffix}"

    @property
    def order(self) -> tuple[int, int, bool]:
        """Sorts a list into its canonical order."""
        return self.arch, _SUFFIXES.index(self.suffix), self.ptx

    def __str__(self) -> str:
        return f"{'compute' if self.ptx else 'sm'}_{self.target}"

    def runs_on(self, device: int) -> bool:
        """Whether the hardware can run this image. PTX also needs a new enough driver."""
        if device == self.arch:
            return True
        if self.suffix == "a" or device < self.arch:
            return False
        if self.ptx and not self.suffix:
            return True
        tegra = table()["tegra"]
        return device // 10 == self.arch // 10 and device not in tegra and self.arch not in tegra

    @property
    def specificity(self) -> tuple[bool, int, int]:
        """Of two images that run on a device, the greater is the better."""
        return not self.ptx, self.arch, _SUFFIXES.index(self.suffix)


def choose(gencodes: Iterable[Gencode], device: int) -> Gencode | None:
    """The image that a device runs: the most specific cubin, then PTX."""
    runnable = (gencode for gencode in gencodes if gencode.runs_on(device))
    return max(runnable, key=lambda gencode: gencode.specificity, default=None)
