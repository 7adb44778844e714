"""The rules that came with this cubinet, as a Bazel module."""

from __future__ import annotations

import hashlib
import os
import zipfile
from pathlib import Path

from cubinet.core import keys
from cubinet.store import drafts
from cubinet.store.shelf import Shelf

_PACKAGE = Path(__file__).resolve().parents[1]
# Only an installed wheel has this archive. A checkout is a Bazel module as it stands.
_ARCHIVE = _PACKAGE / "bazel/rules.zip"


def checkout() -> Path | None:
    """The checkout that cubinet runs from, unless it was installed from a wheel."""
    return None if _ARCHIVE.exists() else _PACKAGE.parents[1]


def folder() -> Path:
    """The module's root. It is named by its content, so no other cubinet's rules are ever in it."""
    if root := checkout():
        return root
    files, shelf = _files(), Shelf("rules")
    root = shelf.use(_digest(files)[:32])
    if not root.exists():
        with drafts.draft(root, shelf.work()) as draft:
            drafts.write(draft, files.items())
    return root


def digest() -> str:
    """Changes with any file of the rules or of the programs that they run."""
    return _digest(_files())


def _digest(files: dict[str, bytes]) -> str:
    return keys.digest_value({n: hashlib.sha256(data).hexdigest() for n, data in files.items()})


def _files() -> dict[str, bytes]:
    files = _read(_PACKAGE, "python/cubinet")
    if root := checkout():
        return files | _read(root / "cuda_rules", "cuda_rules")
    with zipfile.ZipFile(_ARCHIVE) as archive:
        return files | {name: archive.read(name) for name in archive.namelist()}


def _read(root: Path, prefix: str) -> dict[str, bytes]:
    return {
        f"{prefix}{folder.removeprefix(str(root))}/{name}": Path(folder, name).read_bytes()
        for folder, _, names in os.walk(root)
        if not folder.endswith("__pycache__")
        for name in names
    }
