"""The copy of cubinet's loader and JIT that a standalone library carries as `_cubinet`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

# Globs below the package.
FILES = [
    *("LICENSE.txt", "__init__.py", "__main__.py", "budget.py", "child.py", "cleartext.py"),
    *("library.py", "notice.py", "settings.py", "bindings/**/*.cc"),
    *(f"{name}/**/*.py" for name in ("bindings", "build", "core", "graph", "jit", "loader")),
    *(f"{name}/**/*.py" for name in ("plans", "provision", "store", "vendors")),
    *(f"{name}/**/*.json" for name in ("bindings", "provision", "vendors")),
    *(f"cli/{name}.py" for name in ("__init__", "doctor", "listing", "options", "prebuild")),
    *(f"cli/{name}.py" for name in ("prefetch", "prune", "verify")),
]
LEFT_OUT = ["vendors/*/advice.py", "vendors/*/wrapping.py"]

# What the copy imports. To load from a wheel it needs nothing.
FOR_THE_JIT = ["filelock>=4.1", "ninja>=1.11.1.4", "tqdm>=4.60"]
FOR_DOWNLOADS = ["filelock>=4.1", "requests>=2.31", "tqdm>=4.60"]

_IMPORT = re.compile(rb"^( *from )cubinet\b\.?", re.MULTILINE)


def members(package: str, files: Mapping[str, str]) -> dict[str, bytes]:
    """`files` has the file of each path below cubinet's package."""
    return {f"{package}/_cubinet/{name}": _portable(name, file) for name, file in files.items()}


def _portable(name: str, file: str) -> bytes:
    """With relative imports the copy works under any name, beside any other cubinet."""
    data = Path(file).read_bytes()
    return (
        _IMPORT.sub(rb"\1" + b"." * len(Path(name).parts), data) if name.endswith(".py") else data
    )
