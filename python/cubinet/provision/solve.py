"""Resolves a lock's requirements to exact packages and their digests."""

from __future__ import annotations

import asyncio
import dataclasses
from fnmatch import fnmatch

from cubinet import settings
from cubinet.core.errors import CubinetError
from cubinet.provision import parts, pypi
from cubinet.provision.addresses import hide
from cubinet.provision.lockfile import Lock
from cubinet.store.shelf import EVERYTHING, Shelf

# The oldest host on which the tools must run.
_HOST = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}


def pin(lock: Lock) -> Lock:
    """Solves `specs` anew, and resolves each requirement in `pypi` that has no digest yet."""
    conda = _solve(lock) if lock.specs else lock.conda
    wheels = dict(
        (requirement, digests) if digests else pypi.pin(requirement, lock.machine)
        for requirement, digests in lock.pypi.items()
    )
    return dataclasses.replace(lock, conda=conda, pypi=wheels)


def conda_versions(lock: Lock) -> dict[str, str]:
    """The version of each pinned conda package, by name."""
    names = (package.partition("/")[2].rsplit("-", 2) for package in lock.conda)
    return {name: version for name, version, _ in names}


def _solve(lock: Lock) -> dict[str, str]:
    parts.use_installer()
    from rattler import Client, Config, Gateway, GenericVirtualPackage, PackageName, Version, solve
    from rattler.package import BuildString

    host = [
        GenericVirtualPackage(PackageName(name), Version(version), BuildString("0"))
        for name, version in _HOST.items()
    ]
    client = Client.from_config(Config.load_from_default_locations("cubinet"))
    indexes = Shelf("repodata")
    indexes.lease(EVERYTHING)
    solving = solve(
        [settings.conda_channel() or lock.channel],
        lock.specs,
        gateway=Gateway(indexes.folder, client=client),
        platforms=[lock.subdir, "noarch"],  # type: ignore[list-item]
        virtual_packages=host,
    )
    try:
        records = asyncio.run(solving)
    except Exception as error:
        # The solver explains every candidate, which can take hundreds of lines.
        cause = "\n".join(hide(str(error)).splitlines()[:12])
        raise CubinetError(
            f"cannot solve {', '.join(lock.specs)} for {lock.subdir} on {lock.channel}:\n"
            f"{cause}\nAsk for another version, or check the network and CUBINET_CONDA_CHANNEL"
        ) from None
    return {
        f"{record.subdir}/{record.file_name}": record.sha256.hex()
        for record in sorted(records, key=lambda record: record.file_name)
        if record.sha256 and any(fnmatch(record.name.normalized, glob) for glob in lock.only)
    }
