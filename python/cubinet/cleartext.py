"""Keeps secrets off connections that others can read."""

from __future__ import annotations

import ipaddress
from contextlib import suppress

from cubinet import settings
from cubinet.core.errors import InputError


def check(host: str, secret: str) -> None:
    """Raises unless `secret`, which is a description, may go to this host without encryption."""
    host = host.lower().rstrip(".")
    if host == "localhost" or host in settings.cleartext_hosts():
        return
    with suppress(ValueError):
        if ipaddress.ip_address(host).is_loopback:
            return
    raise InputError(
        f"{secret} would go to {host} unencrypted. Use an address with TLS, or, if you trust "
        f"the network, set CUBINET_CLEARTEXT_HOSTS={host}"
    )
