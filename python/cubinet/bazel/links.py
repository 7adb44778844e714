"""Tells the rules of a workspace's symbolic links, which Bazel follows and keeps out of its keys.

Where a link leads decides what `#include "link/../a.h"` finds, and what `#pragma once` skips.
"""

from __future__ import annotations

import os
from pathlib import Path

from cubinet.bazel import contents
from cubinet.core import keys


def flags(workspace: Path) -> list[str]:
    """There are none without links. A change to any link makes each scan run again."""
    root, links = os.path.realpath(workspace), {}
    for entry in contents.walk(root):
        # Bazel's own links, such as bazel-bin, come and go with builds.
        if entry.is_symlink() and "/execroot/" not in os.readlink(entry.path):
            target = os.path.relpath(os.path.realpath(entry.path), root)
            # A target outside the workspace would make the scans' keys differ between machines.
            links[entry.path.removeprefix(root)] = "" if target.startswith("../") else target
    return [f"--@cubinet//cuda_rules:links={keys.digest_value(links)[:16]}"] if links else []
