"""Streams a file from the first address that has the pinned bytes."""

from __future__ import annotations

import hashlib
import os
import random
import ssl
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import requests
from tqdm import tqdm
from urllib3.exceptions import HTTPError
from urllib3.util import parse_url

from cubinet import cleartext, settings
from cubinet.core.errors import DownloadError, InputError
from cubinet.loader.address import Address

LARGEST = 4 << 30
_BLOCK = 1 << 16
_TIMEOUTS = (10, 30)  # Seconds to connect, and between two reads.


class _Progress(tqdm):  # type: ignore[type-arg]
    """A progress bar that does not disturb the program that loads a kernel.

    By default tqdm leaves a thread behind, and makes a lock after which the program can no longer
    choose multiprocessing's start method.
    """

    monitor_interval = 0


_Progress.set_lock(threading.RLock())


class _Fault(Exception):
    def __init__(self, reason: str, *, may_pass: bool) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


class _Unencrypted(requests.adapters.HTTPAdapter):
    """Keeps secrets out of unencrypted requests, even after a redirect or a login from .netrc."""

    def __init__(self, address: Address) -> None:
        super().__init__()
        self._has_token = address.has_token

    def send(self, request: Any, *args: Any, **options: Any) -> requests.Response:
        if self._has_token or "Authorization" in request.headers:
            proxy = requests.utils.select_proxy(request.url, options["proxies"])
            hosts = [urlsplit(request.url).hostname, proxy and parse_url(proxy).host]
            for host in filter(None, hosts):
                cleartext.check(host.strip("[]"), "a password or token from the address or .netrc")
        return super().send(request, *args, **options)


def download(
    addresses: Sequence[Address],
    path: str,
    sha256: str,
    size: int | None,
    *,
    authorities: str | None = None,
    progress: bool = True,
) -> None:
    """Downloads a file to `path`. Every address gets its turn before any is tried again.

    `authorities` are the certificates to trust, unless REQUESTS_CA_BUNDLE names others.
    """
    faults: dict[Address, _Fault] = {}
    for attempt in range(settings.download_retries() + 1):
        addresses = [a for a in addresses if a not in faults or faults[a].may_pass]
        if attempt and addresses:
            # The global generator is left alone, since a seeded program relies on its sequence.
            time.sleep(min(2**attempt / 4, 10) * random.SystemRandom().uniform(0.5, 1))
        for address in addresses:
            try:
                source = _read(address) if address.is_local else _get(address, authorities)
                with source as (blocks, length):
                    actual = _copy(blocks, path, size, length, progress)
                if actual == sha256:
                    return
                raise _Fault(f"wrong SHA-256 {actual}", may_pass=not address.is_local)
            except _Fault as fault:
                faults[address] = fault
    raise DownloadError("; ".join(f"{address}: {fault}" for address, fault in faults.items()))


def _copy(
    blocks: Iterator[bytes], path: str, size: int | None, length: int | None, shown: bool
) -> str:
    """Writes the blocks to `path`, and returns their SHA-256.

    `size` is the pinned size, which limits the download. `length` is the size that the server
    claims, which serves only the progress bar.
    """
    digest = hashlib.sha256()
    limit = LARGEST if size is None else size
    with (
        open(path, "wb") as file,
        _Progress(
            desc=os.path.basename(path),
            total=size or length,
            unit="B",
            unit_scale=True,
            leave=False,
            disable=None if shown else True,
        ) as progress,
    ):
        for block in blocks:
            if file.tell() + len(block) > limit:
                raise _Fault(f"it is larger than {limit} bytes", may_pass=False)
            digest.update(block)
            file.write(block)
            progress.update(len(block))
    return digest.hexdigest()


@contextmanager
def _read(address: Address) -> Iterator[tuple[Iterator[bytes], int | None]]:
    try:
        file = open(address.parts.path, "rb")  # noqa: SIM115
    except OSError as error:
        raise _Fault(str(error.strerror), may_pass=False) from None
    with file:
        yield iter(lambda: file.read(_BLOCK), b""), None


@contextmanager
def _get(address: Address, authorities: str | None) -> Iterator[tuple[Iterator[bytes], int | None]]:
    session = requests.Session()
    session.mount("http://", _Unencrypted(address))
    session.verify = authorities or True
    try:
        with session, _ask(session, address) as response:
            if (status := response.status_code) != 200:
                raise _Fault(f"HTTP {status}", may_pass=status >= 500 or status in (408, 429))
            length = response.headers.get("Content-Length", "")
            yield response.iter_content(_BLOCK), int(length) if length.isdecimal() else None
    except InputError as error:
        raise _Fault(str(error), may_pass=False) from None
    except (requests.RequestException, HTTPError, ValueError) as error:
        raise _fault(error) from None


def _ask(session: requests.Session, address: Address) -> requests.Response:
    try:
        return session.get(address.parts.geturl(), stream=True, timeout=_TIMEOUTS)
    except requests.RequestException:
        raise
    except OSError as error:
        # This is how requests reports a file of certificates that is not there.
        raise _Fault(f"{error}; correct REQUESTS_CA_BUNDLE", may_pass=False) from None


def _fault(error: BaseException) -> _Fault:
    """Describes an error without the message from requests, whose URL may hold a secret."""
    root = error
    while deeper := root.__cause__ or root.__context__:
        root = deeper
    if isinstance(root, ssl.SSLCertVerificationError):
        return _Fault(
            f"the server's certificate is not trusted ({root.verify_message}); if a private "
            "authority signed it, name that authority's file in REQUESTS_CA_BUNDLE",
            may_pass=False,
        )
    words = getattr(root, "strerror", None) or type(root).__name__
    reason = type(error).__name__ + ("" if root is error else f" ({words})")
    return _Fault(reason, may_pass=not isinstance(error, ValueError))
