"""Tells the rules of a workspace's symbolic links, which Bazel follows and keeps out of its keys.

Where a link leads decides what `#include "link/../a.h"` finds, and what `#pragma once` skips.
"""

from __future__ import annotations

import os
from pathlib import Path

from cubinet.bazel import workspaces
from cubinet.core import keys


def flags(workspace: Path) -> list[str]:
    """A flag with a digest of all links, if there are any. A change to one reruns every scan."""
    root, links = os.path.realpath(workspace), {}
    for entry in workspaces.walk(root):
        # Bazel's own links, such as bazel-bin, come and go with builds.
        if entry.is_symlink() and "/execroot/" not in os.readlink(entry.path):
            leads_to = os.path.relpath(os.path.realpath(entry.path), root)
            # A path outside the workspace would make the scans' keys differ between machines.
            links[entry.path.removeprefix(root)] = "" if leads_to.startswith("../") else leads_to
    return [f"--@cubinet//cuda_rules:links={keys.digest_value(links)[:16]}"] if links else []
