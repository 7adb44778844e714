"""Gets a file by its digest from the store, which it fills from mirrors."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

from cubinet import settings
from cubinet.core.errors import DownloadError
from cubinet.loader.provider import damage
from cubinet.store.entries import Store


def stored(sha256: str) -> str | None:
    """The path of the file with this digest, if the store has an intact copy."""
    folder = Store().find(sha256, lambda folder: _intact(folder, sha256))
    return _file(folder) if folder else None


def fetch(
    name: str,
    sha256: str,
    mirrors: Sequence[str],
    size: int | None = None,
    urls: Sequence[str] = (),
) -> str:
    """The path of a file in the store. One that is absent comes from `mirrors`, or else `urls`."""
    if path := stored(sha256):
        return path
    from cubinet.loader.address import Address

    addresses = [Address.parse(mirror).mirrored(sha256) for mirror in mirrors]
    addresses = list(dict.fromkeys([*addresses, *map(Address.parse, urls)]))
    if not addresses:
        raise DownloadError("no mirror is known; set CUBINET_MIRROR")
    if settings.offline() and not (addresses := [a for a in addresses if a.is_local]):
        raise DownloadError("CUBINET_OFFLINE is set, and the store has no intact copy")

    def fill(folder: str) -> None:
        try:
            from cubinet.loader.download import download
        except ModuleNotFoundError:
            raise DownloadError("a download needs `pip install requests tqdm`") from None
        download(addresses, os.path.join(folder, os.path.basename(name)), sha256, size)

    return _file(Store().ensure(sha256, lambda folder: _intact(folder, sha256), fill))


def _file(folder: str) -> str:
    """The one file in an entry's folder. It has the name that its first download gave it."""
    return os.path.join(folder, max(os.listdir(folder), default=""))


def _intact(folder: str, sha256: str) -> bool:
    with suppress(OSError):
        return not damage(_file(folder), sha256)
    return False
