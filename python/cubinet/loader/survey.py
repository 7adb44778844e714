"""Finds the GPUs for an import. A process that starts the driver could not fork afterwards."""

import sys

from cubinet import child, settings, vendors
from cubinet.core.manifest import Kernel
from cubinet.loader.host import Host


def whole_machine(kernel: Kernel) -> Host | None:
    """With all GPUs that the kernel supports, whichever the process may make visible later."""
    runtime = vendors.runtime(kernel.vendor)
    found = () if settings.device_archs() else runtime.machine_devices()
    devices = [device for device in found if not runtime.unsupported(kernel, device)]
    return Host.of(kernel.vendor, devices, stand_in=True) if devices else None


def visible(kernel: Kernel) -> Host:
    """With the GPUs that the driver shows to another process, the supported ones first."""
    runtime = vendors.runtime(kernel.vendor)
    if settings.device_archs() or not runtime.driver_version():
        return Host.detect()
    import subprocess

    command = [*child.command("loader.survey", "-I", "-S", "-B"), kernel.vendor]
    try:
        said = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        # If the driver is at fault, this raises its error.
        return Host.detect()
    devices = said.stdout.decode().splitlines()[-1].split()
    devices.sort(key=lambda device: bool(runtime.unsupported(kernel, device)))
    return Host.of(kernel.vendor, devices, stand_in=True)


if __name__ == "__main__":
    print(*(device for _, device in vendors.runtime(sys.argv[1]).gpus()))
