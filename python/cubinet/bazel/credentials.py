"""Gives Bazel a secret that is in no argument, variable or file on disk."""

from __future__ import annotations

import ctypes
import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from cubinet.core.errors import InputError

_CLOEXEC = 1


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
    # `os` lacks this call in a Python that was built for an old glibc, such as conda's.
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"cubinet-credentials", _CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "cannot keep the cache's credentials in memory")
    try:
        os.write(descriptor, "\n".join(script).encode())
        yield [
            f"--credential_helper={host}=/proc/{os.getpid()}/fd/{descriptor}",
            # Bazel's server would otherwise use this build's secret for the next ones too.
            "--credential_helper_cache_duration=1s",
        ]
    finally:
        os.close(descriptor)
