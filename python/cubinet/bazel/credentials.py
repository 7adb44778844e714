"""Gives Bazel a secret that is in no argument, variable or file on disk."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from cubinet.core.errors import InputError


@contextmanager
def helper(host: str, authorization: str, *, tls_only: bool = False) -> Iterator[list[str]]:
    """The flags of a credential helper for one host, which Bazel also asks for its downloads.

    The script lives in this process's memory. Only its user can open that, and it goes with the
    process however that ends.
    """
    if ":" in host or "_" in host or host.endswith("."):
        raise InputError(
            f"Bazel cannot keep credentials to the host {host}; name the server by an IPv4 "
            "address, or by a DNS name without underscores or a final dot"
        )
    answer = json.dumps({"headers": {"Authorization": [authorization]}})
    script = ["#!/bin/sh", "read -r request"]
    if tls_only:
        script.append("""case $request in *'"http://'*) echo {}; exit; esac""")
    script.append(f"printf %s {shlex.quote(answer)}\n")
    descriptor = os.memfd_create("cubinet-credentials")
    try:
        os.write(descriptor, "\n".join(script).encode())
        yield [
            f"--credential_helper={host}=/proc/{os.getpid()}/fd/{descriptor}",
            # Bazel's server would otherwise use this build's secret for the next ones too.
            "--credential_helper_cache_duration=1s",
        ]
    finally:
        os.close(descriptor)
