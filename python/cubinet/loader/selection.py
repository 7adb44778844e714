"""Which images a kernel has for a GPU: the twin of `cuda_rules/private/selection.bzl`.

The key covers neither `archs` nor `gencodes`, so a file with the right key may still hold an
image that the kernel no longer has.
"""

from collections.abc import Collection

from cubinet.core import support
from cubinet.core.gencodes import Gencode, choose, known_targets, table, version_tuple
from cubinet.core.manifest import Kernel


def left_out(kernel: Kernel, arch: int) -> bool:
    """Whether the kernel's `gencodes` leave a GPU out."""
    entries = _entries(kernel, arch)
    return bool(entries) and not any(entries)


def builds(kernel: Kernel, target: str, targets: Collection[str]) -> bool:
    """Whether the kernel's `gencodes` let a toolkit with `targets` make an image of `target`."""
    if target in kernel.gencodes.values() or target + support.PTX in kernel.supports:
        return True
    if (by := kernel.gencodes.get(target)) is None:
        return "" not in _entries(kernel, Gencode.of(target).arch)
    return bool(by) and by not in targets


def best_image(kernel: Kernel, arch: int, cuda: str, targets: Collection[str]) -> Gencode | None:
    """What a toolkit should make for a GPU: the most specific cubin, or else PTX."""
    if left_out(kernel, arch):
        return None
    release = version_tuple(cuda)
    usable = [
        target
        for target in targets
        if support.admits(kernel.supports, target) and builds(kernel, target, targets)
    ]
    for images in (
        *([Gencode.of(by)] for by in _entries(kernel, arch) if by in usable),
        [Gencode.of(target) for target in usable],
        [ptx for ptx in support.offered(kernel.supports) if ptx.target in usable],
        [Gencode.of(target, ptx=True) for target in usable],
    ):
        if image := choose(images, arch, release):
            return image
    return None


def supports(kernel: Kernel, arch: int) -> bool:
    """Whether some toolkit could compile a kernel for a GPU. Only `+PTX` in `archs` counts PTX."""
    image = best_image(kernel, arch, *_ideal_toolkit(arch))
    if image and image.ptx:
        return image in support.offered(kernel.supports)
    return bool(image)


def needed_sources(kernel: Kernel, arch: int) -> list[str]:
    """Those of a kernel's `arch_srcs` that a build for this GPU would compile."""
    toolkit = _ideal_toolkit(arch)
    image = best_image(kernel, arch, *toolkit)
    gencodes = support.serve(kernel.supports, [image] if image else [], *toolkit)
    return [*source_images(kernel, gencodes, *toolkit)]


def source_images(
    kernel: Kernel, gencodes: list[Gencode], cuda: str, targets: Collection[str]
) -> dict[str, list[str]]:
    """The images of each of a kernel's `arch_srcs` that a module for `gencodes` links."""
    return {
        source: list(map(str, images))
        for source, only_for in kernel.arch_srcs.items()
        if (images := support.serve(only_for, gencodes, cuda, targets))
    }


def _entries(kernel: Kernel, arch: int) -> list[str]:
    """The values of `gencodes` for a GPU's targets, from the most specific target on."""
    asked = (f"{arch}{suffix}" for suffix in ("a", "f", ""))
    return [kernel.gencodes[target] for target in asked if target in kernel.gencodes]


def _ideal_toolkit(arch: int) -> tuple[str, set[str]]:
    """The version and the targets of one that had every known target, and those of this GPU."""
    own = {f"{arch}{suffix}" for suffix in ("", "f", "a")}
    return [*table()["toolkits"]][-1], {*known_targets(), *own}
