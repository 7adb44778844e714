"""What this process has loaded.

The dynamic linker and torch keep one state for the whole process, so every copy of the loader, of
any version, shares these tables. They hold only Python's own types, and their meaning is fixed.
"""

import os
import sys
from _thread import RLock
from typing import Any

_state: dict[str, Any] = vars(sys).setdefault("_cubinet_process_1", {"lock": RLock()})

modules: dict[str, tuple[dict[str, Any], Any]] = _state.setdefault("modules", {})
"""By key or digest: the fields of an `Artifact` with its `file` and `origin`, and the module."""
digests: dict[str, str] = _state.setdefault("digests", {})
"""Of the file that was loaded from each path."""
imported: dict[str, str] = _state.setdefault("imported", {})
"""The key of the variant that has each import name."""
extensions: dict[str, Any] = _state.setdefault("extensions", {})
"""The Python module of each import name."""


def lock() -> RLock:
    """Guards all changes to the tables."""
    return _state["lock"]  # type: ignore[no-any-return]


os.register_at_fork(after_in_child=lambda: _state.update(lock=RLock()))
