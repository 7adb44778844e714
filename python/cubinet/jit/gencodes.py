"""Chooses what to compile for the present GPUs."""

from __future__ import annotations

from cubinet.core.gencodes import Gencode, choose, dotted, table, toolkit_targets, version_tuple
from cubinet.core.manifest import Kernel
from cubinet.jit.errors import NoCompilerError
from cubinet.jit.part import OR_LOCKED
from cubinet.loader import fit
from cubinet.loader.host import Host


def admits(kernel: Kernel, arch: int) -> bool:
    """Like `fit.supports`. Sources with no upper bound also admit a GPU that no toolkit knows."""
    newest = max(
        Gencode.from_name(f"sm_{t}").arch for t in [*table()["toolkits"].values()][-1].split()
    )
    return fit.supports(kernel, arch) or (arch > newest and str(newest) in kernel.supports)


def for_request(request: fit.Request, cuda: str, host: Host) -> list[Gencode]:
    """For each GPU, the most specific cubin that a toolkit can make, or else PTX."""
    driver = ".".join(map(str, host.driver or ()))
    if host.driver and host.driver[0] < version_tuple(cuda)[0]:
        raise NoCompilerError(
            f"The toolkit is CUDA {cuda}, and the driver stops at CUDA {driver}. Upgrade the "
            f"driver, set CUDA_HOME to a CUDA {host.driver[0]} toolkit{OR_LOCKED}"
        )
    targets = [target for target in toolkit_targets(cuda) if target in request.kernel.supports]
    images = [Gencode.from_name(f"{kind}_{t}") for t in targets for kind in ("sm", "compute")]
    chosen = set()
    for arch in request.archs:
        if not (image := choose(images, arch)):
            raise NoCompilerError(
                f"CUDA {cuda} cannot compile it for {dotted(arch)}. Set CUDA_HOME to a toolkit "
                f"that can{OR_LOCKED}"
            )
        if image.ptx and host.driver and host.driver < version_tuple(cuda):
            raise NoCompilerError(
                f"CUDA {cuda} can only make PTX for {dotted(arch)}, which a driver for CUDA "
                f"{driver} cannot read. Upgrade the driver"
            )
        chosen.add(image)
    return sorted(chosen, key=lambda gencode: gencode.order)
