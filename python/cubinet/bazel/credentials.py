"""Gives Bazel a secret that is in no argument, variable or file on disk."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def helper(host: str, authorization: str) -> Iterator[list[str]]:
    """The flags of a credential helper for one host.

    The script lives in this process's memory. Only its user can open that, and it goes with the
    process however that ends.
    """
    answer = json.dumps({"headers": {"Authorization": [authorization]}})
    descriptor = os.memfd_create("cubinet-credentials")
    try:
        os.write(descriptor, f"#!/bin/sh\nread -r _\nprintf %s {shlex.quote(answer)}\n".encode())
        # Bazel's scopes are DNS names and IPv4 addresses.
        scope = "" if ":" in host else f"{host.rstrip('.')}="
        yield [
            f"--credential_helper={scope}/proc/{os.getpid()}/fd/{descriptor}",
            # Bazel's server would otherwise use this build's secret for the next ones too.
            "--credential_helper_cache_duration=1s",
        ]
    finally:
        os.close(descriptor)
