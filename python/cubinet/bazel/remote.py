"""Turns the settings of a shared cache or a remote execution engine into Bazel's flags."""

from __future__ import annotations

import netrc
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from cubinet import budget, cleartext, settings
from cubinet.bazel import credentials
from cubinet.bazel.address import Address
from cubinet.bazel.health import Check
from cubinet.bazel.s3 import Bucket
from cubinet.core.errors import CubinetError, InputError
from cubinet.notice import say

# Most jobs wait for the network. `--local_resources` still bounds those that compile here.
_CACHE_JOBS = 32
_EXECUTOR_JOBS = 200
# Bazel gives a host's credentials to whichever of these servers is on that host.
_SERVERS = ("remote_cache", "remote_executor", "remote_downloader", "bes_backend")


@dataclass(frozen=True)
class Remote:
    name: str
    flags: list[str]
    check: Check | None
    """How to tell that a cache has gone silent. An engine is left to Bazel's own timeouts."""


@contextmanager
def connect(given: Mapping[str, str]) -> Iterator[Remote | None]:
    """Gives None, after a warning, if the server is down. `given` are the user's own flags."""
    address, executes = _chosen()
    bucket = Bucket.from_settings(address) if address.scheme == "s3" else None
    if not bucket:
        _guard_secrets(address, given)
    name, seconds, read_only = str(address), settings.remote_timeout(), settings.remote_read_only()
    with ExitStack() as stack:
        try:
            if bucket:
                address = stack.enter_context(bucket.serve())
            check = Check(address, seconds, address.authorization if bucket else None, bool(bucket))
            fault = check.fault()
        except (CubinetError, OSError) as error:
            fault = f"has no gateway ({error})"
        if fault:
            stack.close()
            hint = f" {bucket.hint}" if bucket else ""
            say(f"warning: {name} {fault}; building without it.{hint}")
            yield None
            return
        writes = bool(address.authorization) and not read_only
        if not writes:
            reason = "CUBINET_REMOTE_READ_ONLY is set" if read_only else "there are no credentials"
            say(f"only reading from {name}, as {reason}")
        executes = executes and writes
        flags = _flags(address, writes, executes)
        if address.authorization:
            flags += stack.enter_context(
                credentials.helper(address.host, address.authorization, tls_only=address.has_tls)
            )
        yield Remote(name, flags, None if executes else check)


def _chosen() -> tuple[Address, bool]:
    """The server that the settings name, and whether it is a remote execution engine."""
    cache, executor = settings.remote_cache(), settings.remote_executor()
    if executor:
        if cache and cache.rstrip("/") != executor.rstrip("/"):
            raise InputError(
                "CUBINET_REMOTE_CACHE and CUBINET_REMOTE_EXECUTOR name different servers, but a "
                "remote execution engine is its own cache; unset one of them"
            )
        address = Address.parse(executor, "CUBINET_REMOTE_EXECUTOR", ("grpcs", "grpc"))
    else:
        if cache == "s3://BUCKET/PREFIX":
            raise InputError(f"CUBINET_REMOTE_CACHE is the example {cache}; name your own bucket")
        schemes = ("https", "http", "grpcs", "grpc", "s3")
        address = Address.parse(cache or "", "CUBINET_REMOTE_CACHE", schemes)
    if (token := settings.remote_token()) and address.scheme != "s3":
        if address.authorization:
            raise InputError("the address has a password; remove it, or unset CUBINET_REMOTE_TOKEN")
        if not (match := re.fullmatch(r"(?i:bearer +)?([!-~]{1,16384})", token)):
            raise InputError("CUBINET_REMOTE_TOKEN must be one word of at most 16384 ASCII letters")
        address = replace(address, authorization=f"Bearer {match[1]}")
    return address, bool(executor)


def _guard_secrets(address: Address, given: Mapping[str, str]) -> None:
    if address.authorization:
        if not address.has_tls:
            cleartext.check(address.host, f"the password or token for {address}")
        plain = re.compile(rf"(http|grpc)://([^/]*@)?{re.escape(address.host)}([:/]|$)", re.I)
        for name, value in given.items():
            if name.removeprefix("experimental_") in _SERVERS and plain.match(value):
                cleartext.check(address.host, f"with --{name}, the password or token for {address}")
    elif not address.has_tls and _in_netrc(address.host):
        cleartext.check(address.host, f"the password in {settings.netrc()}")


def _in_netrc(host: str) -> bool:
    with suppress(OSError, ValueError, netrc.NetrcParseError):
        return bool(netrc.netrc(settings.netrc()).authenticators(host))
    return False


def _flags(address: Address, writes: bool, executes: bool) -> list[str]:
    flags = [
        f"--remote_cache={address.origin if address.is_grpc else address}",
        f"--remote_upload_local_results={str(writes).lower()}",
        f"--jobs={max(budget.cpus(), _EXECUTOR_JOBS if executes else _CACHE_JOBS)}",
    ]
    if address.is_grpc and address.path:
        flags.append(f"--remote_instance_name={address.path}")
    if executes:
        return [*flags, f"--remote_executor={address.origin}"]
    return [*flags, "--remote_retries=2"]
