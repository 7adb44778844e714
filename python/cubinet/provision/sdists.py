"""Pins and unpacks source packages. pip would run a package's setup.py just to download it.

The caller must make unearth importable.
"""

from __future__ import annotations

import ast
import re
import ssl
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cubinet.core import keys
from cubinet.core.errors import CubinetError
from cubinet.provision.addresses import hide


def pin(requirement: str) -> tuple[str, str]:
    """The `name==version` and digest of the newest one."""
    with _found(requirement) as (finder, found), tempfile.TemporaryDirectory() as folder:
        link = found.link
        finder.download_and_unpack(link, Path(folder, "files"), download_dir=folder)
        file = link.file_path if link.is_file else Path(folder, link.filename)
        return f"{found.name.lower()}=={found.version}", keys.digest_file(file)


def unpack(pinned: str, digest: str, target: Path) -> None:
    """The package's files go straight into `target`, without the folder that holds them."""
    with _found(pinned) as (finder, found):
        finder.download_and_unpack(found.link, target, hashes={"sha256": [digest]})


@contextmanager
def _found(requirement: str) -> Iterator[tuple[Any, Any]]:
    from unearth import PackageFinder
    from unearth.fetchers import PyPIClient

    options = _pip_options()
    trusted = ssl.create_default_context(cafile=options["cert"]) if "cert" in options else True
    session: Any = PyPIClient(verify=trusted, timeout=60)
    index = options.get("index-url", "").split()
    finder = PackageFinder(
        session, index_urls=index, ignore_compatibility=True, no_binary=[":all:"]
    )
    for address in options.get("extra-index-url", "").split():
        finder.add_index_url(address)
    try:
        if not (found := finder.find_best_match(requirement).best):
            raise CubinetError("pip's index has no such source package")
        yield finder, found
    except Exception as error:
        raise CubinetError(f"cannot get the sources of {requirement}: {hide(str(error))}") from None


def _pip_options() -> dict[str, Any]:
    """The user's, from pip's variables, or else from its files."""
    listing = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True)
    rows = re.findall(r"^(global|download|:env:)\.([\w-]+)=(.*)", listing, re.MULTILINE)
    rows.sort(key=lambda row: ("global", "download", ":env:").index(row[0]))
    return {name: ast.literal_eval(value) for _, name, value in rows}
