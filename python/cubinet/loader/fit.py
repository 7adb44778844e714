"""Decides whether an artifact suits a host, and which of several suits it best."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cubinet.core import keys, support
from cubinet.core.gencodes import Gencode, choose, dotted, toolkit_targets
from cubinet.core.manifest import Artifact, Kernel
from cubinet.loader import selection
from cubinet.loader.host import Host
from cubinet.loader.params import label

# These register the variant's name in the process, so only one of its files can ever load.
ONE_FILE_BINDINGS = ("torch", "pybind11")

_OLDEST_DRIVER = {12: 525, 13: 580}


class Request(NamedTuple):
    """A variant, and the GPUs that its file has to run on."""

    kernel: Kernel
    params: dict[str, keys.Value]
    key: str
    archs: tuple[int, ...]
    """The current GPU first. Empty without a GPU, and then any gencode will do."""

    @classmethod
    def of(cls, kernel: Kernel, params: dict[str, keys.Value], host: Host) -> "Request":
        current = host.current_arch()
        archs = [current] if current else []
        if kernel.binding in ONE_FILE_BINDINGS:
            archs += [a for a in host.archs if a != current and selection.supports(kernel, a)]
        return cls(kernel, params, keys.variant_key(kernel.recipe, params), tuple(archs))

    @property
    def label(self) -> str:
        return label(self.kernel.kernel, self.params)

    def __str__(self) -> str:
        gpus = " and ".join(map(dotted, self.archs))
        return f"{self.label} on compute capability {gpus}" if gpus else self.label


def image(artifact: Artifact, arch: int, host: Host) -> Gencode | None:
    """The image of an artifact that a GPU would run."""
    return best_of(artifact.gencodes, artifact.cuda, arch, host)


def best_of(names: Iterable[str], cuda: str, arch: int, host: Host) -> Gencode | None:
    """Which of a toolkit's images a GPU would run. A driver cannot compile newer PTX."""
    ptx = not host.driver or host.driver >= _release(cuda)[:2]
    gencodes = map(Gencode.from_name, names)
    return choose((g for g in gencodes if ptx or not g.ptx), arch, _in_use(cuda, host))


def withdrawal(
    artifact: Artifact, request: Request, host: Host, made_from: Mapping[str, str] | None
) -> str | None:
    """Why the kernel's present `archs` and `gencodes` rule out an artifact that would run.

    `made_from` has the target behind each cubin that shares another's PTX. Format 1 does not say.
    """
    kernel = request.kernel
    for arch in request.archs:
        if selection.left_out(kernel, arch):
            return f"the `gencodes` of {kernel.kernel} leave {dotted(arch)} out"
        if not (run := image(artifact, arch, host)):
            continue
        if not _is_admitted(kernel, run, made_from):
            return f"would run {run}, which the `archs` of {kernel.kernel} no longer admit"
        if kernel.gencodes and not selection.builds(
            kernel, run.target, toolkit_targets(artifact.cuda)
        ):
            return f"would run {run}, which the `gencodes` of {kernel.kernel} rule out"
    return None


def _is_admitted(kernel: Kernel, run: Gencode, made_from: Mapping[str, str] | None) -> bool:
    if support.admits(kernel.supports, (made_from or {}).get(str(run), run.target)):
        return True
    # Where nothing says which PTX a cubin was made from, any that could have fed it will do.
    sources = support.listed(kernel.supports) if made_from is None else []
    return any(Gencode.of(target, ptx=True).runs_on(run.arch) for target in sources)


def unrunnable(
    kernel: Kernel, images: Mapping[str, list[str]], cuda: str, arch: int, host: Host
) -> list[str]:
    """Those of a kernel's `arch_srcs` that have, among `images`, none for a GPU."""
    return [s for s in kernel.arch_srcs if not best_of(images.get(s, ()), cuda, arch, host)]


def lacking(
    request: Request, images: Mapping[str, list[str]], cuda: str, host: Host
) -> dict[str, int]:
    """Each of the `arch_srcs` that is meant for a GPU and has no image for it, with that GPU."""
    found: dict[str, int] = {}
    for arch in request.archs:
        if sources := unrunnable(request.kernel, images, cuda, arch, host):
            needed = selection.needed_sources(request.kernel, arch)
            found |= {source: arch for source in sources if source in needed}
    return found


def objection(artifact: Artifact, archs: tuple[int, ...], host: Host) -> str | None:
    """Why an artifact cannot be used for these GPUs on this host, if it cannot."""
    return _abi_objection(artifact, host) or _gpu_objection(artifact, archs, host)


def merit(artifact: Artifact, archs: tuple[int, ...], host: Host) -> tuple[object, ...]:
    """Greater is better: the more specific image, the newer toolkit, the smaller file."""
    images = (image(artifact, arch, host) for arch in archs)
    specificity = [found.specificity for found in images if found]
    return specificity, _release(artifact.cuda), -artifact.size


def _abi_objection(artifact: Artifact, host: Host) -> str | None:
    if artifact.machine and artifact.machine != host.machine:
        return f"built for {artifact.machine}, and this machine is {host.machine}"
    if artifact.python and artifact.python != host.python:
        return f"built for Python {artifact.python}, and this is Python {host.python}"
    if _older(host.glibc, artifact.glibc):
        return f"needs glibc {artifact.glibc} or later, and this system has {host.glibc}"
    return unmet(artifact.requires, host)


def unmet(requires: dict[str, str], host: Host) -> str | None:
    """Which distribution is absent or too old, if any is."""
    for name, oldest in requires.items():
        installed = host.version_of(name)
        if oldest.startswith("=="):
            if _release(installed or "") != _release(oldest[2:]):
                return f"needs exactly {name} {oldest[2:]}, and {installed or 'none'} is installed"
        elif installed is None or _older(installed, oldest):
            return f"needs {name} {oldest} or later, and {installed or 'none'} is installed"
    return None


def _gpu_objection(artifact: Artifact, archs: tuple[int, ...], host: Host) -> str | None:
    driver = ".".join(map(str, host.driver or ()))
    major = (*_release(artifact.cuda), 0)[0]
    if host.driver and host.driver[0] < major:
        needed = f"driver {_OLDEST_DRIVER[major]}" if major in _OLDEST_DRIVER else "a newer driver"
        return f"CUDA {artifact.cuda} needs {needed}, and this driver stops at CUDA {driver}"
    for arch in archs:
        if image(artifact, arch, host):
            continue
        if choose(map(Gencode.from_name, artifact.gencodes), arch, _in_use(artifact.cuda, host)):
            return (
                f"has only PTX for {dotted(arch)}, which needs a driver for CUDA "
                f"{artifact.cuda}, and this driver stops at CUDA {driver}"
            )
        reason = f"holds {', '.join(artifact.gencodes)}, and no image for {dotted(arch)}"
        if arch != archs[0]:
            reason += f"; one {artifact.binding} file must serve all visible GPUs"
        return reason
    return None


def _in_use(cuda: str, host: Host) -> tuple[int, ...]:
    """The release under which a toolkit's code runs: its own, or a later driver's of that major."""
    release = _release(cuda)
    return max(release, host.driver) if host.driver and host.driver[:1] == release[:1] else release


def _release(version: str) -> tuple[int, ...]:
    """The leading numbers, so that `2.10.0a0+git` counts as 2.10.0."""
    return tuple(map(int, re.findall(r"\d+", re.split(r"[^\d.]", version)[0])))


def _older(version: str, than: str) -> bool:
    return (*_release(version), 0, 0, 0) < _release(than)
