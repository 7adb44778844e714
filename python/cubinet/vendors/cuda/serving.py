"""Which images a kernel has for a GPU, by the rules with which a build selects them.

The key covers neither `archs` nor `gencodes`, so a file with the right key may still hold an image
that the kernel no longer has.
"""

from collections.abc import Mapping, Sequence

from cubinet.core.manifest import Kernel
from cubinet.core.versions import release
from cubinet.graph.values import Toolkit
from cubinet.vendors.cuda.graph import gencodes, selection, support
from cubinet.vendors.cuda.graph.gencodes import arch_of, cubin, ptx


def number(device: str) -> int:
    """`8.6` as 86."""
    return int(device.replace(".", ""))


def left_out(kernel: Kernel, device: str) -> bool:
    """Whether the kernel's `gencodes` leave a GPU out."""
    entries = _entries(kernel, device)
    return bool(entries) and not any(entries)


def unsupported(kernel: Kernel, device: str) -> str | None:
    """Why no toolkit could compile a kernel for a GPU. Only `+PTX` in `archs` counts PTX."""
    if left_out(kernel, device):
        return f"Its `gencodes` leave {device} out; use another GPU."
    best = best_image(kernel, device, _ideal_toolkit(device))
    if best and (not gencodes.is_ptx(best) or arch_of(best) in support.offered(kernel.supports)):
        return None
    return f"Its sources support only {support.describe(kernel.supports, '')}; use such a GPU."


def withdrawal(
    kernel: Kernel, gencode: str, toolkit: str, made_from: Mapping[str, str] | None
) -> str | None:
    """Why the kernel's present `archs` and `gencodes` rule out an image.

    `made_from` has the architecture behind each cubin that shares another's PTX. Format 1 does not
    say, and then any PTX that could have fed the cubin will do.
    """
    arch = arch_of(gencode)
    sources = [(made_from or {}).get(gencode, arch)]
    if made_from is None:
        device = gencodes.capability(arch)
        sources += [a for a in support.listed(kernel.supports) if gencodes.runs_on(ptx(a), device)]
    if not any(support.admits(kernel.supports, source) for source in sources):
        return f"would run {gencode}, which the `archs` of {kernel.kernel} no longer admit"
    if kernel.gencodes and not _builds(kernel, arch, gencodes.toolkit_archs(toolkit)):
        return f"would run {gencode}, which the `gencodes` of {kernel.kernel} rule out"
    return None


def best_image(kernel: Kernel, device: str, toolkit: Toolkit) -> str | None:
    """What a toolkit should make for a GPU: the most specific cubin, or else PTX."""
    if left_out(kernel, device):
        return None
    usable = [
        arch
        for arch in toolkit.archs
        if support.admits(kernel.supports, arch) and _builds(kernel, arch, toolkit.archs)
    ]
    for images in (
        *([cubin(by)] for by in _entries(kernel, device) if by in usable),
        map(cubin, usable),
        [ptx(arch) for arch in support.offered(kernel.supports) if arch in usable],
        map(ptx, usable),
    ):
        if image := gencodes.choose(images, number(device), release(toolkit.version)):
            return image
    return None


def served(supports: Sequence[str], names: Sequence[str], toolkit: Toolkit) -> list[str]:
    """The gencodes with which sources of a range serve these."""
    choices = selection.serve(supports, list(map(selection.alone, names)), toolkit)
    return list(dict.fromkeys(choice.gencode for choice in choices))


def needed_sources(kernel: Kernel, device: str) -> list[str]:
    """Those of a kernel's `arch_srcs` that a build for this GPU would compile."""
    toolkit = _ideal_toolkit(device)
    best = best_image(kernel, device, toolkit)
    own = served(kernel.supports, [best] if best else [], toolkit)
    return [*source_images(kernel, own, toolkit.version)]


def source_images(kernel: Kernel, gencodes: Sequence[str], toolkit: str) -> dict[str, list[str]]:
    """The images of each of a kernel's `arch_srcs` that a module for `gencodes` links."""
    able = _able(toolkit, [*map(arch_of, gencodes)])
    return {
        source: images
        for source, only_for in kernel.arch_srcs.items()
        if (images := served(only_for, gencodes, able))
    }


def _builds(kernel: Kernel, arch: str, archs: Sequence[str]) -> bool:
    """Whether the kernel's `gencodes` let a toolkit with `archs` make an image of `arch`."""
    named = arch in kernel.gencodes.values() or arch in support.offered(kernel.supports)
    return named or selection.replacement(kernel.gencodes, arch, archs) is None


def _entries(kernel: Kernel, device: str) -> list[str]:
    """The values of `gencodes` for a GPU's architectures, from the most specific on."""
    return [kernel.gencodes[arch] for arch in _own(device) if arch in kernel.gencodes]


def _own(device: str) -> list[str]:
    return [f"{number(device)}{suffix}" for suffix in reversed(gencodes.SUFFIXES)]


def _able(version: str, further: list[str]) -> Toolkit:
    return Toolkit(version, [*gencodes.toolkit_archs(version), *further])


def _ideal_toolkit(device: str) -> Toolkit:
    """One that has every known architecture, and those of this GPU."""
    return _able(gencodes.NEWEST, [*gencodes.KNOWN_ARCHS, *_own(device)])
