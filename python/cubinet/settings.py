"""Every environment variable that cubinet reads, each read at the time of the call."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from cubinet.core.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path


def _text(name: str) -> str:
    return os.environ.get(name, "").strip()


def _flag(name: str) -> bool:
    text = _text(name).lower()
    if text in ("", "0", "false", "no", "off"):
        return False
    if text in ("1", "true", "yes", "on"):
        return True
    raise InputError(f"{name} is {text!r}; set it to 1 or 0")


def cache_dir() -> Path:
    """The root of all that cubinet stores for this user."""
    # Imported here because loading from a wheel needs no pathlib, which is slow to import.
    from pathlib import Path

    default = Path(_text("XDG_CACHE_HOME") or "~/.cache", "cubinet")
    return Path(_text("CUBINET_CACHE_DIR") or default).expanduser().absolute()


def conda_channel() -> str | None:
    """The address of a mirror of the conda channel that the locks name."""
    return _text("CUBINET_CONDA_CHANNEL") or None


def bazel_real() -> str | None:
    """The Bazel that Bazelisk chose, when it runs `tools/bazel`."""
    return _text("BAZEL_REAL") or None


def device_archs() -> tuple[int, ...]:
    """The compute capabilities that stand in for the visible GPUs, the current one first."""
    words = _text("CUBINET_DEVICE_ARCH").strip("\"'").replace(",", " ").replace(";", " ").split()
    if not words:
        return ()
    from cubinet.core.gencode_list import parse_device

    try:
        return tuple(map(parse_device, words))
    except InputError as error:
        raise InputError(f"CUBINET_DEVICE_ARCH: {error}") from None


def offline() -> bool:
    """Whether downloads are forbidden."""
    return _flag("CUBINET_OFFLINE")


def mirrors() -> list[str]:
    """Addresses or folders to fetch artifacts from, before those that a library names."""
    entries = _text("CUBINET_MIRROR").strip("\"'")
    if not entries:
        return []
    import re

    # A comma or blank may also be part of a password or of a folder's name.
    return re.split(r"[\s,;]+(?=[A-Za-z]+://|/|~/|\.\.?/)", entries.strip(",; "))


def download_retries() -> int:
    """How often a download is tried again after a fault that may pass."""
    text = _text("CUBINET_DOWNLOAD_RETRIES") or "3"
    if not text.isdecimal() or len(text) > 2:
        raise InputError(f"CUBINET_DOWNLOAD_RETRIES is {text!r}; set it to a number from 0 to 99")
    return int(text)


def shared_store() -> bool:
    """Whether the store is meant for several users, who then trust one another."""
    return _flag("CUBINET_SHARED_STORE")


def has_runfiles() -> bool:
    """Whether Bazel started this process."""
    return bool(_text("RUNFILES_DIR") or _text("RUNFILES_MANIFEST_FILE"))


def cuda_home() -> str | None:
    """The CUDA toolkit that the user chose."""
    return _text("CUDA_HOME") or _text("CUDA_PATH") or None


def max_jobs() -> int | None:
    """How many compiles may run at once."""
    text = _text("MAX_JOBS").strip("\"'")
    if text and not (text.isdecimal() and len(text) <= 4 and 1 <= int(text) <= 5000):
        raise InputError(f"MAX_JOBS is {text!r}; set it to a whole number from 1 to 5000")
    return int(text) if text else None
