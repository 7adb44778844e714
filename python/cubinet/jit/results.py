"""The JIT's entries in the store.

An entry holds the compiled file and a record: its manifest line, and the digest of each tool
and header that made it. The entry's name is the variant's key and the record's digest.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from cubinet.core import keys
from cubinet.core.errors import NoCompilerError
from cubinet.core.manifest import Artifact
from cubinet.jit import folders, gencodes
from cubinet.jit.tools import Tools
from cubinet.loader import fit
from cubinet.loader.provider import damage
from cubinet.loader.search import Found, Search
from cubinet.store.digests import Digests
from cubinet.store.entries import Store

_RECORD = "record.json"


class Record(NamedTuple):
    artifact: Artifact
    locks: dict[str, str]
    files: dict[str, str]
    """Digests, by the names of `Tools.name_of`. `folders` tells what stands for a folder."""


def find(search: Search, tools: Tools | None, digests: Digests) -> Iterator[Found]:
    """The intact results that fit, the best first. With `tools`, those that they would make."""
    store, request, host = Store(), search.request, search.host
    records = sorted(
        _records(store, search),
        key=lambda item: fit.merit(item[1].artifact, request.devices, host),
        reverse=True,
    )
    for name, record in records:
        artifact = record.artifact
        reason = fit.objection(artifact, request.devices, host)
        if reason := reason or (tools and _difference(record, tools, digests, search)):
            search.pass_over(_origin(name), reason)
        elif store.find(name, partial(_intact, artifact)):
            yield Found(artifact, os.path.join(store.entries, name, artifact.path), _origin(name))
        else:
            search.pass_over(_origin(name), "is damaged")


def publish(record: Record, file: str) -> Found:
    """Moves a compiled file into the store."""
    store, artifact = Store(), record.artifact
    data = keys.canonical(record._asdict() | {"artifact": artifact._asdict()}).encode()
    name = _name(artifact.key, data)

    def fill(folder: str) -> None:
        shutil.copyfile(file, os.path.join(folder, artifact.path))
        with open(os.path.join(folder, _RECORD), "wb") as output:
            output.write(data)

    folder = store.ensure(name, lambda at: _read(at) == data and _intact(artifact, at), fill)
    return Found(artifact, os.path.join(folder, artifact.path), _origin(name))


def _records(store: Store, search: Search) -> Iterator[tuple[str, Record]]:
    """The most recently used first."""
    key, dated = search.request.key, []
    with suppress(FileNotFoundError):
        for name in os.listdir(store.entries) if store.exists() else ():
            if name.startswith(_prefix(key)):
                with suppress(FileNotFoundError):
                    dated.append((os.stat(os.path.join(store.entries, name)).st_mtime, name))
    for _, name in sorted(dated, reverse=True):
        data = _read(os.path.join(store.entries, name))
        if name != _name(key, data):
            search.pass_over(_origin(name), "is damaged")
            continue
        fields = json.loads(data)
        try:
            record = Record(**fields | {"artifact": Artifact(**fields["artifact"])})
        except TypeError:
            search.pass_over(_origin(name), "was stored by a later cubinet")
        else:
            yield name, record


def _difference(record: Record, tools: Tools, digests: Digests, search: Search) -> str | None:
    """Why a compile with these tools might give something else."""
    artifact = record.artifact
    if record.locks != tools.locks:
        return "was compiled with another toolchain"
    for (name, digest), path in zip(
        record.files.items(), tools.paths([*record.files]), strict=True
    ):
        if name.endswith("/"):
            if found := folders.newcomer(path, digest):
                return f"was compiled before there was a {found}"
        elif name.endswith(f"/{folders.TREE}"):
            if keys.digest_value(folders.tree(folder := os.path.dirname(path))) != digest:
                return f"was compiled with other files in {folder}"
        elif digests.of(path) != digest:
            return f"was compiled with another {path or name}"
    with suppress(NoCompilerError):
        for gencode in gencodes.for_request(search.request, tools.able(artifact.cuda), search.host):
            if gencode not in artifact.gencodes:
                return f"holds {', '.join(artifact.gencodes)}, and {gencode} suits this GPU better"
    return None


def _intact(artifact: Artifact, folder: str) -> bool:
    return not damage(os.path.join(folder, artifact.path), artifact.sha256)


def _read(folder: str) -> bytes:
    with suppress(OSError), open(os.path.join(folder, _RECORD), "rb") as file:
        return file.read()
    return b""


def _prefix(key: str) -> str:
    return f"jit-v1-{key[:32]}-"


def _name(key: str, record: bytes) -> str:
    return _prefix(key) + hashlib.sha256(record).hexdigest()[:32]


def _origin(name: str) -> str:
    return f"JIT result {name[-32:-20]}"
