"""Gencodes, and the devices that each one runs on."""

import json
import os
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

from cubinet.core.errors import CubinetError, InputError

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


@cache
def known_targets() -> tuple[str, ...]:
    """The targets of all the toolkits in the table, in canonical order."""
    return _in_order(" ".join(table()["toolkits"].values()).split())


def is_newer_than_table(cuda: str) -> bool:
    """Whether a CUDA version may compile for targets that the table lacks."""
    return version_tuple(cuda)[:2] > version_tuple([*table()["toolkits"]][-1])


def toolkit_targets(cuda: str, nvcc: str | os.PathLike[str] = "") -> list[str]:
    """What a CUDA version compiles for, as `80` or `90a`.

    A row of the table holds until the next row. Past the last one, the toolkit's `nvcc` is asked.
    """
    if nvcc and is_newer_than_table(cuda):
        return list(ask_targets(os.fspath(nvcc)))
    rows = table()["toolkits"]
    reached = [row for row in rows if version_tuple(row) <= version_tuple(cuda)]
    if not reached:
        raise InputError(f"CUDA {cuda} is not supported; use CUDA {next(iter(rows))} or later")
    return list(rows[reached[-1]].split())


@cache
def ask_targets(nvcc: str) -> tuple[str, ...]:
    """What an nvcc compiles for. Its help is read, since `--list-gpu-code` omits `a` and `f`."""
    import re
    import subprocess

    try:
        answer = subprocess.run([nvcc, "--help"], env={}, capture_output=True, errors="replace")
    except OSError as error:
        raise CubinetError(f"{nvcc} does not run ({error.strerror}); repair it") from None
    allowed = " ".join(re.findall(r"Allowed values for this option:([^.]*)", answer.stdout))
    if not (targets := re.findall(r"'sm_(\d+[af]?)'", allowed)):
        raise CubinetError(f"`{nvcc} --help` names no architecture; repair it. {answer.stderr}")
    return _in_order(targets)


def _in_order(targets: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(targets), key=lambda target: Gencode.of(target).order))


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

    @classmethod
    def of(cls, target: str, *, ptx: bool = False) -> "Gencode":
        """The cubin or the PTX of a target such as `90a`."""
        return cls.from_name(f"{'compute' if ptx else 'sm'}_{target}")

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

    def runs_on(self, device: int, cuda: tuple[int, ...] = ()) -> bool:
        """Whether the hardware can run this image. PTX also needs a new enough driver.

        `cuda` is the release in use, on which it depends whether Orin runs the desktop's cubins.
        """
        if device == self.arch:
            return True
        if self.suffix == "a" or device < self.arch:
            return False
        if self.ptx and not self.suffix:
            return True
        tegra = table()["tegra"]
        since = table()["runs_desktop_cubins_from"].get(str(device))
        desktop = device not in tegra or (since is not None and cuda >= version_tuple(since))
        return device // 10 == self.arch // 10 and desktop and self.arch not in tegra

    @property
    def specificity(self) -> tuple[bool, int, int]:
        """Of two images that run on a device, the greater is the better."""
        return not self.ptx, self.arch, _SUFFIXES.index(self.suffix)


def choose(gencodes: Iterable[Gencode], device: int, cuda: tuple[int, ...] = ()) -> Gencode | None:
    """The image that a device runs: the most specific cubin, then PTX."""
    runnable = (gencode for gencode in gencodes if gencode.runs_on(device, cuda))
    return max(runnable, key=lambda gencode: gencode.specificity, default=None)
