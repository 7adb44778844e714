"""Gencodes, the toolkits that compile for them, and the GPUs that run them.

A gencode (`sm_90a` for a cubin, `compute_90a` for PTX) has an architecture (`90a`), which has a
compute capability (90) and perhaps a suffix.
"""

from collections.abc import Iterable

from cubinet.core.errors import InputError
from cubinet.core.versions import release

_UP_TO_HOPPER = "75 80 86 87 89 90 90a"
_BLACKWELL = "100 100f 100a 103 103f 103a 120 120f 120a 121 121f 121a"
# A row holds until the next row.
_ROWS = {
    "12.6": f"50 52 53 60 61 62 70 72 {_UP_TO_HOPPER}",
    "12.8": f"50 52 53 60 61 62 70 72 {_UP_TO_HOPPER} 100 100a 101 101a 120 120a",
    "12.9": f"50 52 53 60 61 62 70 72 {_UP_TO_HOPPER} {_BLACKWELL} 101 101f 101a",
    "13.0": f"{_UP_TO_HOPPER} {_BLACKWELL} 88 110 110f 110a",
    "13.4": f"{_UP_TO_HOPPER} {_BLACKWELL} 88 110 110f 110a 107 107f 107a",
}
_TEGRA = (53, 62, 72, 87, 101, 110)
# From this release on, Orin runs the cubins of desktop GPUs.
_ORIN, _ORIN_JOINS = 87, (13, 2)
# From the widest reach to the narrowest.
SUFFIXES = ["", "f", "a"]
DIGITS = "0123456789"


def cubin(arch: str) -> str:
    return "sm_" + arch


def ptx(arch: str) -> str:
    return "compute_" + arch


def is_ptx(gencode: str) -> bool:
    return gencode.startswith("compute_")


def is_gencode(text: str) -> bool:
    """Whether a text is a canonical name. What users type goes through `gencode_list`."""
    kind, _, arch = text.partition("_")
    return kind in ("sm", "compute") and suffix(arch) in SUFFIXES and suffix(arch) != arch


def arch_of(gencode: str) -> str:
    return gencode.partition("_")[2]


def capability(arch: str) -> int:
    return int(arch.rstrip("af"))


def suffix(arch: str) -> str:
    return arch.lstrip(DIGITS)


def dotted(device: int) -> str:
    """86 as `8.6`."""
    return f"{device // 10}.{device % 10}"


def spelled(arch: str) -> str:
    """`90a` as `9.0a`."""
    return dotted(capability(arch)) + suffix(arch)


def arch_order(arch: str) -> tuple[int, int]:
    return capability(arch), SUFFIXES.index(suffix(arch))


def order(gencode: str) -> tuple[int, ...]:
    """Sorts a list into its canonical order."""
    number, narrowness = arch_order(arch_of(gencode))
    return number, narrowness, int(is_ptx(gencode))


def specificity(gencode: str) -> tuple[int, ...]:
    """Of two images that run on a GPU, the greater is the better."""
    number, narrowness = arch_order(arch_of(gencode))
    return int(not is_ptx(gencode)), number, narrowness


TOOLKITS = {version: sorted(row.split(" "), key=arch_order) for version, row in _ROWS.items()}
NEWEST = list(TOOLKITS)[-1]
KNOWN_ARCHS = {arch: None for archs in TOOLKITS.values() for arch in archs}


def is_newer_than_table(cuda: str) -> bool:
    """Whether a CUDA version may compile for architectures that the table lacks."""
    return release(cuda)[:2] > release(NEWEST)


def toolkit_archs(cuda: str) -> list[str]:
    """What a CUDA version compiles for, as far as the table knows."""
    rows = [archs for version, archs in TOOLKITS.items() if release(version) <= release(cuda)]
    if not rows:
        raise InputError(f"CUDA {cuda} is not supported; use CUDA {min(TOOLKITS)} or later")
    return rows[-1]


def runs_on(gencode: str, device: int, cuda: tuple[int, ...] = ()) -> bool:
    """Whether a GPU can run an image under the release `cuda`. PTX also needs a recent driver."""
    arch = arch_of(gencode)
    own = capability(arch)
    if device <= own or suffix(arch) == "a":
        return device == own
    if is_ptx(gencode) and not suffix(arch):
        return True
    desktop = device not in _TEGRA or (device == _ORIN and cuda >= _ORIN_JOINS)
    return device // 10 == own // 10 and desktop and own not in _TEGRA


def choose(gencodes: Iterable[str], device: int, cuda: tuple[int, ...] = ()) -> str | None:
    """The image that a GPU runs: the most specific cubin, then PTX."""
    runnable = [gencode for gencode in gencodes if runs_on(gencode, device, cuda)]
    return max(runnable, key=specificity) if runnable else None
