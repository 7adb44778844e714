"""Streams a file from the first address that has the pinned bytes."""

from __future__ import annotations

import hashlib
import os
import random
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import requests
from tqdm import tqdm

from cubinet import settings
from cubinet.loader.address import Address
from cubinet.loader.errors import DownloadError

LARGEST = 4 << 30
_BLOCK = 1 << 16
_TIMEOUTS = (10, 30)  # Seconds to connect, and between two reads.


class _Progress(tqdm):  # type: ignore[type-arg]
    """Leaves no thread behind. tqdm's own lock would fix multiprocessing's start method."""

    monitor_interval = 0
    _lock = threading.RLock()


class _Fault(Exception):
    def __init__(self, reason: str, *, may_pass: bool) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


def download(addresses: Sequence[Address], path: str, sha256: str, size: int | None) -> None:
    """Writes `path`. Every address gets its turn before any is tried again."""
    faults: dict[Address, _Fault] = {}
    for attempt in range(settings.download_retries() + 1):
        addresses = [a for a in addresses if a not in faults or faults[a].may_pass]
        if attempt and addresses:
            # Not the global generator, whose sequence a seeded program relies on.
            time.sleep(min(2**attempt / 4, 10) * random.SystemRandom().uniform(0.5, 1))
        for address in addresses:
            try:
                return _copy(address, path, sha256, size)
            except _Fault as fault:
                faults[address] = fault
    raise DownloadError("; ".join(f"{address}: {fault}" for address, fault in faults.items()))


def _copy(address: Address, path: str, sha256: str, size: int | None) -> None:
    digest = hashlib.sha256()
    limit = LARGEST if size is None else size
    with (
        _read(address) if address.is_local else _get(address) as (blocks, length),
        open(path, "wb") as file,
        _Progress(
            desc=os.path.basename(path),
            total=size or length,
            unit="B",
            unit_scale=True,
            leave=False,
            disable=None,
        ) as progress,
    ):
        for block in blocks:
            if file.tell() + len(block) > limit:
                raise _Fault(f"it is larger than {limit} bytes", may_pass=False)
            digest.update(block)
            file.write(block)
            progress.update(len(block))
    if digest.hexdigest() != sha256:
        raise _Fault(f"wrong SHA-256 {digest.hexdigest()}", may_pass=not address.is_local)


@contextmanager
def _read(address: Address) -> Iterator[tuple[Iterator[bytes], int | None]]:
    try:
        file = open(address.parts.path, "rb")  # noqa: SIM115
    except OSError as error:
        raise _Fault(str(error.strerror), may_pass=False) from None
    with file:
        yield iter(lambda: file.read(_BLOCK), b""), None


@contextmanager
def _get(address: Address) -> Iterator[tuple[Iterator[bytes], int | None]]:
    try:
        with requests.get(address.parts.geturl(), stream=True, timeout=_TIMEOUTS) as response:
            if (status := response.status_code) != 200:
                raise _Fault(f"HTTP {status}", may_pass=status >= 500 or status in (408, 429))
            length = response.headers.get("Content-Length", "")
            yield response.iter_content(_BLOCK), int(length) if length.isdecimal() else None
    except (requests.RequestException, ValueError) as error:
        lasting = isinstance(error, (ValueError, requests.exceptions.SSLError))
        raise _Fault(_cause(error), may_pass=not lasting) from None


def _cause(error: BaseException) -> str:
    """The kind of fault and the system's words for it. The messages of requests quote URLs."""
    root = error
    while deeper := root.__cause__ or root.__context__:
        root = deeper
    words = getattr(root, "strerror", None) or type(root).__name__
    return type(error).__name__ + ("" if root is error else f" ({words})")
