"""Every environment variable that cubinet reads, each read at the time of the call."""

from __future__ import annotations

import os
from pathlib import Path


def _text(name: str) -> str:
    return os.environ.get(name, "").strip()


def cache_dir() -> Path:
    """The root of all that cubinet stores for this user."""
    default = Path(_text("XDG_CACHE_HOME") or "~/.cache", "cubinet")
    return Path(_text("CUBINET_CACHE_DIR") or default).expanduser().absolute()


def conda_channel() -> str | None:
    """The address of a mirror of the conda channel that the locks name."""
    return _text("CUBINET_CONDA_CHANNEL") or None


def bazel_real() -> str | None:
    """The Bazel that Bazelisk chose, when it runs `tools/bazel`."""
    return _text("BAZEL_REAL") or None
