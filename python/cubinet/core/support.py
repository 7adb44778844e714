"""Support ranges: the targets that `archs` admits, those of later toolkits included.

A range is a list of targets (`90a`), intervals of targets with one suffix (`100f..109f`, `80..`),
and targets whose PTX also serves later GPUs (`80+ptx`). `cuda_rules/private/support.bzl` writes
ranges, and is the twin of this reader.
"""

from collections.abc import Collection, Iterable, Sequence

from cubinet.core.gencodes import Gencode, choose, known_targets, version_tuple

PTX = "+ptx"


def admits(supports: Iterable[str], target: str) -> bool:
    """Whether a range has a target."""
    asked = Gencode.of(target)
    for item in supports:
        first, dots, last = item.partition("..")
        if first == target:
            return True
        if dots and (low := Gencode.of(first)).suffix == asked.suffix:
            high = Gencode.of(last or target)
            if low.arch <= asked.arch <= high.arch:
                return True
    return False


def offered(supports: Iterable[str]) -> list[Gencode]:
    """The PTX that a range offers to later GPUs."""
    return [Gencode.of(item.removesuffix(PTX), ptx=True) for item in supports if item.endswith(PTX)]


def serve(
    supports: Sequence[str], gencodes: Iterable[Gencode], cuda: str, targets: Collection[str]
) -> list[Gencode]:
    """Those of `gencodes` that a range admits, and the images that its `+PTX` entries add.

    `cuda` and `targets` are the toolkit's version, and what it compiles for.
    """
    kept = {gencode: admits(supports, gencode.target) for gencode in gencodes}
    images = {gencode for gencode in kept if kept[gencode]}
    choices = [ptx for ptx in offered(supports) if ptx.target in targets]
    for gencode, admitted in kept.items():
        ptx = choose(choices, gencode.arch)
        if not ptx or (admitted and ptx.arch // 10 != gencode.arch // 10):
            continue
        images.add(ptx)
        cubin = ptx._replace(ptx=False)
        # nvcc refuses sm_100 together with sm_100f.
        rivalled = cubin.suffix != "a" and kept.get(
            Gencode(cubin.arch, "" if cubin.suffix else "f")
        )
        wanted = not (admitted or gencode.ptx or rivalled)
        if wanted and cubin.runs_on(gencode.arch, version_tuple(cuda)):
            images.add(cubin)
    return sorted(images, key=lambda gencode: gencode.order)


def listed(supports: Sequence[str]) -> list[str]:
    """The targets of a range that the table or the range itself names."""
    named = {*known_targets(), *(item for item in supports if item.isalnum())}
    targets = [target for target in named if admits(supports, target)]
    return sorted(targets, key=lambda target: Gencode.of(target).order)


def describe(supports: Sequence[str], prefix: str = "") -> str:
    """A range for people: `120, 121 and later`, with `prefix` before each target."""
    names = [prefix + target for target in listed(supports)] + [*map(str, offered(supports))]
    later = " and later" * any(item.endswith("..") for item in supports)
    return ", ".join(names) + later if names else ", ".join(supports)
