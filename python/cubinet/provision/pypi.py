"""Pins and unpacks wheels with pip, so that the user's index, proxy and certificates apply."""

from __future__ import annotations

import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from cubinet import settings
from cubinet.core import keys
from cubinet.core.errors import CubinetError
from cubinet.provision.addresses import hide
from cubinet.provision.lockfile import Lock

# Each tag must be listed, since --platform makes pip accept no wheel for an older glibc.
_LIBCS = [*(f"manylinux_2_{minor}" for minor in range(28, 16, -1)), "manylinux2014"]
# pip repeats a request by itself, but not always one whose body stalls or ends early.
_CUT = re.compile(r"DO NOT MATCH THE HASHES|incomplete-download|exceptions\.(ReadTimeout|Protocol)")


def unpack(lock: Lock, target: Path) -> None:
    """Installs each `name==version` into `target`, if its wheel has one of the digests."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as requirements:
        for pin, digests in lock.pypi.items():
            print(pin, *(f"--hash=sha256:{digest}" for digest in digests), file=requirements)
        requirements.flush()
        options = [
            "--no-compile",
            "--no-deps",
            "--no-user",
            "--require-hashes",
            f"--target={target}",
        ]
        _pip("install", [*options, "-r", requirements.name], lock.machine, ", ".join(lock.pypi))


def pin(requirement: str, machine: str) -> tuple[str, list[str]]:
    """The `name==version` and digest of the newest wheel that meets a requirement."""
    (pinned,) = _pins(["--no-deps"], [requirement], machine).items()
    return pinned


def pin_with_dependencies(requirements: list[str]) -> dict[str, list[str]]:
    """Like `pin`, for the Python that runs the actions."""
    return _pins([], requirements, "x86_64")


def _pins(options: list[str], requirements: list[str], machine: str) -> dict[str, list[str]]:
    pins = {}
    with tempfile.TemporaryDirectory() as folder:
        words = [*options, f"--dest={folder}", "--", *requirements]
        _pip("download", words, machine, ", ".join(requirements))
        for wheel in Path(folder).iterdir():
            name, version = wheel.name.split("-")[:2]
            pins[f"{name.lower().replace('_', '-')}=={version}"] = [keys.digest_file(wheel)]
    return dict(sorted(pins.items()))


def _pip(verb: str, arguments: list[str], machine: str, subject: str) -> None:
    # The tags are fixed so that every host gets the same wheel, whatever its own Python.
    tags = [f"--platform={libc}_{machine or platform.machine()}" for libc in _LIBCS]
    options = ["--quiet", "--only-binary=:all:", "--python-version=3.12", *tags]
    for _ in range(settings.download_retries() + 1):
        pip = subprocess.run(
            [sys.executable, "-m", "pip", verb, *options, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if not (pip.returncode and _CUT.search(pip.stdout)):
            break
    if pip.returncode:
        raise CubinetError(f"pip could not {verb} {subject}:\n{hide(pip.stdout).rstrip()}")
