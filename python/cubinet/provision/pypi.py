"""Unpacks pinned wheels with pip, so that the user's index, proxy and certificates apply."""

from __future__ import annotations

import platform
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from cubinet.core.errors import CubinetError


def unpack(pins: Mapping[str, list[str]], target: Path) -> None:
    """Installs each `name==version` into `target`, if its wheel has one of the digests."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as requirements:
        for pin, digests in pins.items():
            print(pin, *(f"--hash=sha256:{digest}" for digest in digests), file=requirements)
        requirements.flush()
        # The tags are fixed so that every host gets the same wheel, whatever its own Python.
        platforms = [f"{libc}_{platform.machine()}" for libc in ("manylinux_2_28", "manylinux2014")]
        pip = subprocess.run(
            [
                *(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--no-user"),
                *("--require-hashes", "--only-binary=:all:", "--python-version=3.12"),
                *(f"--platform={tag}" for tag in platforms),
                *("--target", target, "--requirement", requirements.name),
            ],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    if pip.returncode:
        raise CubinetError(f"pip could not install {', '.join(pins)}:\n{pip.stdout}")
