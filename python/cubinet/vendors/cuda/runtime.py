"""What the loader asks of CUDA. It is a `Runtime`."""

from collections.abc import Iterable

from cubinet.core.errors import InputError
from cubinet.core.manifest import Artifact
from cubinet.core.versions import release
from cubinet.vendors.cuda import driver, serving
from cubinet.vendors.cuda.graph import gencode_list
from cubinet.vendors.cuda.graph import gencodes as names
from cubinet.vendors.cuda.graph.gencodes import choose, is_gencode, is_ptx

TITLE = "CUDA"
DEVICE_KIND = "compute capability"
_OLDEST_DRIVER = {12: 525, 13: 580}

order = names.order
specificity = names.specificity
parse_device = gencode_list.parse_device
gpus = driver.gpus
current_device = driver.current_device
driver_version = driver.version
left_out = serving.left_out
needed_sources = serving.needed_sources
source_images = serving.source_images
unsupported = serving.unsupported
withdrawal = serving.withdrawal


def machine_devices() -> list[str]:
    from cubinet.vendors.cuda import nvml

    return nvml.devices()


def load_library(soname: str) -> str:
    from cubinet.vendors.cuda import libraries

    return libraries.load(soname)


def image(
    gencodes: Iterable[str], toolkit: str, device: str, driver: tuple[int, int] | None
) -> str | None:
    """Which of a toolkit's images a GPU would run. A driver cannot compile newer PTX."""
    usable, in_use = [], release(toolkit)
    for gencode in gencodes:
        if not is_gencode(gencode):
            raise InputError(f"{gencode!r} is not a gencode such as sm_90a or compute_90")
        if not (driver and is_ptx(gencode) and driver < in_use[:2]):
            usable.append(gencode)
    # The code runs under a later driver's release, where that has the same major version.
    if driver and driver[:1] == in_use[:1]:
        in_use = max(in_use, driver)
    return choose(usable, serving.number(device), in_use)


def too_new(toolkit: str, driver: tuple[int, int] | None) -> str | None:
    """Why a driver can run nothing of a toolkit."""
    major = (*release(toolkit), 0)[0]
    if not driver or driver[0] >= major:
        return None
    needed = f"driver {_OLDEST_DRIVER[major]}" if major in _OLDEST_DRIVER else "a newer driver"
    return f"CUDA {toolkit} needs {needed}, and this driver stops at CUDA {driver[0]}.{driver[1]}"


def without_image(artifact: Artifact, device: str, driver: tuple[int, int] | None) -> str:
    """Why an artifact has nothing for a GPU."""
    if driver and image(artifact.gencodes, artifact.cuda, device, None):
        return (
            f"has only PTX for {device}, which needs a driver for CUDA {artifact.cuda}, and this "
            f"driver stops at CUDA {driver[0]}.{driver[1]}"
        )
    return f"holds {', '.join(artifact.gencodes)}, and no image for {device}"
