"""Downloads, checks and unpacks pinned conda packages."""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path

from rattler import Channel, Client, Config, package_streaming

from cubinet import settings
from cubinet.core import keys
from cubinet.core.errors import CubinetError
from cubinet.provision.addresses import hide
from cubinet.provision.lockfile import Lock

_PARALLEL = 6


def unpack(lock: Lock, scratch: Path, label: str) -> list[Path]:
    """One folder for each package, as it was built: no install prefix is written into files."""
    return asyncio.run(_unpack_all(lock, scratch, label))


async def _unpack_all(lock: Lock, scratch: Path, label: str) -> list[Path]:
    channel = Channel(settings.conda_channel() or lock.channel).base_url.rstrip("/")
    client = Client.from_config(Config.load_from_default_locations("cubinet"))
    slots = asyncio.Semaphore(_PARALLEL)
    done: list[str] = []

    async def unpack_one(package: str, expected: str) -> Path:
        archive = scratch / Path(package).name
        async with slots:
            try:
                await package_streaming.download_to_path(client, f"{channel}/{package}", archive)
            except Exception as error:
                raise CubinetError(
                    f"cannot download {package} from {lock.channel}: {hide(str(error))}\n"
                    f"Check the network, or set CUBINET_CONDA_CHANNEL to a mirror of {lock.channel}"
                ) from None
            if (actual := await asyncio.to_thread(keys.digest_file, archive)) != expected:
                raise CubinetError(
                    f"{package} has SHA-256 {actual}, but the lock pins {expected}. Nothing was "
                    "installed; try again, or use another mirror"
                )
            folder = archive.with_suffix(".files")
            await asyncio.to_thread(package_streaming.extract, archive, folder)
        done.append(package)
        megabytes = archive.stat().st_size / 1e6
        progress = f"[{len(done)}/{len(lock.conda)}] {archive.name} ({megabytes:.1f} MB)"
        print(f"cubinet: {label} {progress}", file=sys.stderr, flush=True)
        archive.unlink()
        return folder

    return await asyncio.gather(*(unpack_one(*item) for item in lock.conda.items()))
