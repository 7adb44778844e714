"""The two checksums: a digest names bytes, and a key names behaviour."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping

Value = str | int | float | bool
Params = Mapping[str, Value]


def canonical(value: object) -> str:
    """JSON with one spelling for each value, on one line."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest_value(value: object) -> str:
    """The SHA-256 of a value's canonical JSON."""
    import hashlib  # Loads OpenSSL, which importing a kernel library need not wait for.

    return hashlib.sha256(canonical(value).encode()).hexdigest()


def digest_file(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file's bytes."""
    import hashlib

    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()


def tree_files(root: str | os.PathLike[str]) -> dict[str, str]:
    """Each file below `root`, by relative path, in order."""
    start = len(os.path.join(root, ""))
    paths = (
        os.path.join(folder, name)
        for folder, _, names in os.walk(root, followlinks=True)
        for name in names
    )
    return {path[start:]: path for path in sorted(paths)}


def digest_tree(
    root: str | os.PathLike[str], digest: Callable[[str], str] = digest_file
) -> dict[str, str]:
    """The digest of each file below `root`, by relative path. `digest_value` makes it one."""
    return {name: digest(path) for name, path in tree_files(root).items()}


def variant_key(recipe_key: str, params: Params) -> str:
    """The key of one variant of the kernel whose recipe has `recipe_key`."""
    return digest_value([recipe_key, dict(params)])


def namespace(key: str) -> str:
    """A variant's name in the process: its torch namespace, and its Python module's name."""
    return f"cubinet_{key[:32]}"
