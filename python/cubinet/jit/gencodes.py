"""Chooses what to compile for the present GPUs."""

from __future__ import annotations

from cubinet.core import support
from cubinet.core.errors import CubinetError, NoCompilerError
from cubinet.core.gencodes import (
    Gencode,
    dotted,
    is_newer_than_table,
    toolkit_targets,
    version_tuple,
)
from cubinet.jit.part import OR_LOCKED
from cubinet.jit.tools import Tools
from cubinet.loader import fit, selection
from cubinet.loader.host import Host


def targets_of(cuda: str, host: Host) -> list[str]:
    """What the JIT's toolkit, whose version is `cuda`, compiles for."""
    root = Tools.find("", host).cuda.root if is_newer_than_table(cuda) else ""
    try:
        return toolkit_targets(cuda, root and f"{root}/bin/nvcc")
    except CubinetError as error:
        raise NoCompilerError(f"{error}{OR_LOCKED}") from None


def for_request(request: fit.Request, cuda: str, host: Host) -> list[Gencode]:
    """For each GPU, the most specific cubin that a toolkit can make, or else PTX."""
    driver = ".".join(map(str, host.driver or ()))
    if host.driver and host.driver[0] < version_tuple(cuda)[0]:
        raise NoCompilerError(
            f"The toolkit is CUDA {cuda}, and the driver stops at CUDA {driver}. Upgrade the "
            f"driver, set CUDA_HOME to a CUDA {host.driver[0]} toolkit{OR_LOCKED}"
        )
    kernel, targets = request.kernel, targets_of(cuda, host)
    chosen: set[Gencode] = set()
    for arch in request.archs:
        if not (image := selection.best_image(kernel, arch, cuda, targets)):
            raise NoCompilerError(
                f"CUDA {cuda} cannot compile it for {dotted(arch)}. Set CUDA_HOME to a toolkit "
                f"that can{OR_LOCKED}"
            )
        # A module holds the PTX that `+PTX` asks for, as under Bazel. A bare cubin is one image.
        own = support.serve(kernel.supports, [image], cuda, targets) if kernel.binding else [image]
        parts = [[str(image)], *selection.source_images(kernel, own, cuda, targets).values()]
        if not all(fit.best_of(images, cuda, arch, host) for images in parts):
            raise NoCompilerError(
                f"CUDA {cuda} can only make PTX for {dotted(arch)}, which a driver for CUDA "
                f"{driver} cannot read. Upgrade the driver"
            )
        chosen.update(own)
    return sorted(chosen, key=lambda gencode: gencode.order)
