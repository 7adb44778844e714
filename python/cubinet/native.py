"""`native` in a gencode list: the GPUs that are present."""

from __future__ import annotations

import re

from cubinet.core.errors import InputError
from cubinet.core.gencodes import dotted

_NATIVE = re.compile(r"\bnative\b(\s*\+\s*ptx\b)?", re.IGNORECASE)


def expand(archs: str) -> str:
    """The list with the GPUs' gencodes in place of the word."""
    return _NATIVE.sub(lambda match: _present(ptx=bool(match[1])), archs)


def _present(*, ptx: bool) -> str:
    from cubinet.loader.host import Host

    if not (archs := sorted(Host.detect().archs)):
        raise InputError(
            "`native` stands for the GPUs present, and none is visible; list the architectures, "
            'as in "8.0;9.0a", or set CUBINET_DEVICE_ARCH'
        )
    # The specific form, which exists from 9.0 on, also builds the kernels that need it.
    entries = [dotted(arch) + "a" * (arch >= 90) for arch in archs]
    return ";".join(entries + [f"compute_{archs[-1]}"] * ptx)
