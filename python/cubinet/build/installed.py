"""Holds a machine's own compiler and headers to the digests that an action's key has for them.

A wrapped build uses these files where they lie. Another machine, such as a remote worker, or a
later state of this one, must not put a result of other files under that key.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextlib import suppress

from cubinet.build import memo
from cubinet.core import keys
from cubinet.core.errors import CubinetError

_digests = memo.Memo[str](1 << 14)


def check(listings: Iterable[str], subject: str) -> None:
    """Each listing is a JSON file of digests by path. An absent file's digest is empty."""
    for path, digest in _read(listings).items():
        if _digests.get((path, memo.stamp(path)), lambda at=path: _digest(at)) != digest:  # type: ignore[misc]
            raise CubinetError(
                f"{subject}: {path} is not what it was when and where the build began. Give remote "
                "workers the image of the machine that builds"
            )


def check_reads(listings: Iterable[str], subject: str, paths: Iterable[str]) -> None:
    """Refuses a file that the listings lack."""
    known = {path for path, digest in _read(listings).items() if digest}
    others = [path for path in paths if os.path.normpath(path) not in known]
    others = [path for path in others if os.path.realpath(path) not in known]
    if others and (unknown := {*map(os.path.realpath, others)} - {*map(os.path.realpath, known)}):
        raise CubinetError(f"{subject}: reads {min(unknown)}, which is in no cache key")


def _read(listings: Iterable[str]) -> dict[str, str]:
    digests: dict[str, str] = {}
    for listing in listings:
        with open(listing, "rb") as file:
            digests |= json.load(file)
    return digests


def _digest(path: str) -> str:
    with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return keys.digest_file(path)
    return ""
