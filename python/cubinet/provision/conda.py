"""Downloads, checks and unpacks pinned conda packages."""

from __future__ import annotations

import queue
import ssl
import threading
from dataclasses import replace
from pathlib import Path

from rattler import Channel, package_streaming

from cubinet import cleartext, settings
from cubinet.core import keys
from cubinet.core.errors import CubinetError, DownloadError
from cubinet.loader.address import Address
from cubinet.loader.download import download
from cubinet.notice import say
from cubinet.provision.lockfile import Lock

_PARALLEL = 6


def unpack(lock: Lock, scratch: Path, downloads: Path, label: str) -> list[Path]:
    """Unpacks each package into its own folder. Unlike conda, it writes no path into the files.

    An intact archive in `downloads` is not fetched again.
    """
    if not lock.conda:
        return []
    channel = address(lock)
    downloads.mkdir(exist_ok=True)
    folders = {package: scratch / f"{Path(package).name}.files" for package in lock.conda}
    slots, failed = threading.Semaphore(_PARALLEL), threading.Event()
    results: queue.SimpleQueue[Path | BaseException | None] = queue.SimpleQueue()

    def unpack_one(package: str) -> None:
        with slots:
            if failed.is_set():
                return results.put(None)
            try:
                archive = _fetch(lock, channel, package, downloads)
                package_streaming.extract(archive, folders[package])
                results.put(archive)
            except BaseException as error:
                failed.set()
                results.put(error)

    # These are daemon threads, since a thread pool would make Ctrl-C wait for the downloads.
    for package in lock.conda:
        threading.Thread(target=unpack_one, args=[package], daemon=True).start()
    errors, done = [], 0
    for _ in lock.conda:
        if isinstance(result := results.get(), BaseException):
            errors.append(result)
        elif result:
            done += 1
            megabytes = result.stat().st_size / 1e6
            progress = f"[{done}/{len(lock.conda)}] {result.name} ({megabytes:.1f} MB)"
            say(f"{label} {progress}")
    if errors:
        raise errors[0]
    return list(folders.values())


def address(lock: Lock) -> Address:
    """The address of the lock's channel, or of its mirror in CUBINET_CONDA_CHANNEL."""
    text = settings.conda_channel() or lock.channel
    url = text if "://" in text else Channel(text).base_url
    channel = Address.parse(url, "CUBINET_CONDA_CHANNEL")
    # conda writes a token into the path, as /t/TOKEN/.
    channel = replace(channel, has_token="/t/" in channel.parts.path or bool(channel.parts.query))
    if channel.parts.scheme == "http" and (channel.has_token or channel.parts.username):
        cleartext.check(channel.parts.hostname or "", "the secret in CUBINET_CONDA_CHANNEL")
    return channel


def _fetch(lock: Lock, channel: Address, package: str, downloads: Path) -> Path:
    archive, pinned = downloads / Path(package).name, lock.conda[package]
    if archive.exists() and keys.digest_file(archive) == pinned:
        return archive
    source, system = channel.below(package), ssl.get_default_verify_paths()
    trusted = system.cafile or system.capath
    try:
        download([source], str(archive), pinned, None, authorities=trusted, progress=False)
    except DownloadError as error:
        archive.unlink(missing_ok=True)
        reason = str(error).removeprefix(f"{source}: ")
        if reason.startswith("wrong SHA-256"):
            reason += f", but the lock pins {pinned}"
        raise CubinetError(
            f"cannot download {package} from {lock.channel}: {reason}\n"
            f"Check the network, or set CUBINET_CONDA_CHANNEL to a mirror of {lock.channel}"
        ) from None
    return archive
