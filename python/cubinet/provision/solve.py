"""Fills a lock's `conda` pins from its `specs`."""

from __future__ import annotations

import asyncio
import dataclasses
from fnmatch import fnmatch

from rattler import GenericVirtualPackage, PackageName, Version, solve
from rattler.package import BuildString

from cubinet import settings
from cubinet.provision.lockfile import Lock

# The oldest host on which the tools must run.
_HOST = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}


def pin(lock: Lock) -> Lock:
    host = [
        GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
        for name, version in _HOST.items()
    ]
    channel = settings.conda_channel() or lock.channel
    records = asyncio.run(solve([channel], lock.specs, virtual_packages=host))
    conda = {
        f"{record.subdir}/{record.file_name}": record.sha256.hex()
        for record in sorted(records, key=lambda record: record.file_name)
        if record.sha256 and any(fnmatch(record.name.normalized, glob) for glob in lock.only)
    }
    return dataclasses.replace(lock, conda=conda)
