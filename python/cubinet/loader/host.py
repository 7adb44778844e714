"""The facts about this process that decide which artifacts it can use."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cubinet import settings, vendors
from cubinet.core.errors import DriverError, InputError
from cubinet.loader import sites

if TYPE_CHECKING:
    from cubinet.vendors.interface import Runtime


class Host(NamedTuple):
    devices: tuple[str, ...]
    """The distinct compute capabilities of the visible GPUs. Empty without a GPU."""
    stand_in: bool
    """Whether the driver is not to be asked for the `devices`, as with `CUBINET_DEVICE_ARCH`."""
    driver: tuple[int, int] | None
    """The newest toolkit that the driver supports."""
    machine: str
    glibc: str
    python: str
    version_of: Callable[[str], str | None]
    """The installed version of a distribution."""
    vendor: str = vendors.NAMES[0]

    @classmethod
    def detect(cls, stand_ins: Sequence[str] = ()) -> "Host":
        """Describes this process. A failing driver is an error, unless the user names the GPUs."""
        if named := stand_ins or settings.device_archs():
            vendor, devices = parse_devices(named, "" if stand_ins else "CUBINET_DEVICE_ARCH: ")
        else:
            vendor = next((v for v in vendors.NAMES if vendors.runtime(v).gpus()), vendors.NAMES[0])
            devices = [device for _, device in vendors.runtime(vendor).gpus()]
        return cls.of(vendor, devices, stand_in=bool(named))

    @classmethod
    def of(cls, vendor: str, devices: Sequence[str], *, stand_in: bool) -> "Host":
        """Describes this process with these GPUs. It does not start the driver."""
        try:
            driver = vendors.runtime(vendor).driver_version()
        except DriverError:
            if not stand_in:
                raise
            driver = None
        return cls(
            devices=tuple(dict.fromkeys(devices)),
            stand_in=stand_in,
            driver=driver,
            machine=os.uname().machine,
            glibc=(os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc "),
            python=f"{sys.version_info[0]}.{sys.version_info[1]}{sys.abiflags}",
            version_of=sites.version_of,
            vendor=vendor,
        )

    @property
    def runtime(self) -> "Runtime":
        return vendors.runtime(self.vendor)

    @property
    def mixed(self) -> bool:
        """Whether the current GPU's kind can change from call to call."""
        return len(self.devices) > 1 and not self.stand_in

    def current_device(self) -> str | None:
        return self.runtime.current_device() if self.mixed else next(iter(self.devices), None)


def parse_devices(words: Sequence[str], origin: str = "") -> tuple[str, list[str]]:
    """Reads the devices that a user typed. Gives their vendor, and their canonical names.

    `origin` says where they were typed, and starts the error.
    """
    problems = []
    for vendor in vendors.NAMES:
        try:
            return vendor, [vendors.runtime(vendor).parse_device(word) for word in words]
        except InputError as error:
            problems.append(str(error))
    raise InputError(origin + "; ".join(problems))
