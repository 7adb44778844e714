"""The facts about this process that decide which artifacts it can use."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cubinet import settings
from cubinet.core.errors import DriverError
from cubinet.loader import driver, sites


class Host(NamedTuple):
    archs: tuple[int, ...]
    """Each kind of visible GPU once. Empty without a GPU."""
    stand_in: bool
    """Whether `archs` comes from `CUBINET_DEVICE_ARCH`."""
    driver: tuple[int, int] | None
    """The newest CUDA version that the driver supports."""
    machine: str
    glibc: str
    python: str
    version_of: Callable[[str], str | None]
    """The installed version of a distribution."""

    @classmethod
    def detect(cls, stand_ins: Sequence[int] = ()) -> "Host":
        """A driver that fails is a `DriverError`, unless something stands in for its GPUs."""
        stand_ins = stand_ins or settings.device_archs()
        return cls(
            archs=tuple(dict.fromkeys(stand_ins or (gpu.arch for gpu in driver.gpus()))),
            stand_in=bool(stand_ins),
            driver=_version_if_sound() if stand_ins else driver.version(),
            machine=os.uname().machine,
            glibc=(os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc "),
            python=f"{sys.version_info[0]}.{sys.version_info[1]}{sys.abiflags}",
            version_of=sites.version_of,
        )

    @property
    def mixed(self) -> bool:
        """Whether the current GPU's kind can change from call to call."""
        return len(self.archs) > 1 and not self.stand_in

    def current_arch(self) -> int | None:
        return driver.current_arch() if self.mixed else next(iter(self.archs), None)


def _version_if_sound() -> tuple[int, int] | None:
    try:
        return driver.version()
    except DriverError:
        return None
