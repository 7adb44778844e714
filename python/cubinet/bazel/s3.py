"""A bucket as an HTTP cache. Bazel cannot sign requests, so rclone does."""

from __future__ import annotations

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from cubinet import cleartext, settings
from cubinet.bazel import process, relay
from cubinet.bazel.address import Address
from cubinet.core.errors import CubinetError, InputError
from cubinet.provision import parts

_START_SECONDS = 30


@dataclass(frozen=True)
class Bucket:
    path: str
    """The bucket's name, followed by the prefix of the cache's objects in it."""
    region: str
    endpoint: Address | None
    keys: tuple[str, str, str] | None = field(repr=False)
    finds_credentials: bool

    @classmethod
    def from_settings(cls, address: Address) -> Bucket:
        text, region = settings.s3_endpoint(), settings.s3_region()
        endpoint = Address.parse(text, "AWS_ENDPOINT_URL", ("https", "http")) if text else None
        if address.port or address.authorization or (endpoint and endpoint.authorization):
            raise InputError(
                "write CUBINET_REMOTE_CACHE as s3://BUCKET/PREFIX. The server goes in "
                "AWS_ENDPOINT_URL, and the key in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        if not re.fullmatch(r"[a-z0-9_-]{1,63}", region):
            raise InputError(f"AWS_REGION is {region!r}; set it to a region such as eu-west-1")
        path = f"{address.host}/{address.path}".rstrip("/")
        bucket = cls(path, region, endpoint, settings.s3_keys(), settings.s3_find_credentials())
        if bucket.signs and endpoint and not endpoint.has_tls:
            # The secret key is not sent, but a session token is, and a request can be replayed.
            cleartext.check(endpoint.host, "requests that are signed with the AWS key")
        return bucket

    @property
    def signs(self) -> bool:
        return bool(self.keys or self.finds_credentials)

    @property
    def hint(self) -> str:
        """What to look at when the bucket does not answer as it should."""
        who = "the key, which needs" if self.signs else "that anyone has"
        return f"Check AWS_ENDPOINT_URL, AWS_REGION and {who} s3:GetObject and s3:ListBucket."

    @contextmanager
    def serve(self) -> Iterator[Address]:
        """An HTTP address of the bucket, with an authorization if requests will be signed."""
        if not self.signs:
            service = self.endpoint or Address("https", f"s3.{self.region}.amazonaws.com", None, "")
            yield replace(service, path=f"{service.path}/{self.path}".lstrip("/"))
            return
        with self._rclone() as socket, relay.serve(socket) as address:
            yield address

    @contextmanager
    def _rclone(self) -> Iterator[Path]:
        prefix, _ = parts.builtin("rclone")
        # The folder is this user's alone. TMPDIR may be too long a path for a socket.
        with tempfile.TemporaryDirectory(prefix="cubinet-s3-", dir="/tmp") as folder:
            socket = Path(folder, "socket")
            # rclone's other servers list a whole folder of the bucket to find one object in it.
            command = [
                *(str(prefix / "bin/rclone"), "serve", "restic", f":s3:{self.path}/"),
                *(f"--addr=unix://{socket}", "--cache-objects=false"),
                *("--config=/dev/null", "--low-level-retries=1"),
            ]
            child = process.start(command, self._environment(), subprocess.DEVNULL)
            try:
                deadline = time.monotonic() + _START_SECONDS
                while not socket.exists():
                    if child.poll() is not None or time.monotonic() > deadline:
                        raise CubinetError("rclone did not start; check the AWS_* variables")
                    time.sleep(0.01)
                yield socket
            finally:
                child.kill()
                child.wait()

    def _environment(self) -> dict[str, str]:
        options = {
            "PROVIDER": "Other" if self.endpoint else "AWS",
            "ENDPOINT": str(self.endpoint or ""),
            "REGION": self.region,
            "NO_CHECK_BUCKET": "true",
            "NO_HEAD": "true",
        }
        if self.endpoint:
            # Google's service and many proxies rewrite Accept-Encoding, which voids a signature
            # over it. Google also refuses the x-id parameter. No service needs either.
            options |= dict.fromkeys(
                ("SIGN_ACCEPT_ENCODING", "USE_ACCEPT_ENCODING_GZIP", "USE_X_ID"), "false"
            )
        environment = settings.gateway_environment()
        if self.keys:
            names = ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")
            options.update(zip(names, self.keys, strict=True))
            environment["AWS_EC2_METADATA_DISABLED"] = "true"
        else:
            options["ENV_AUTH"] = "true"
        return environment | {f"RCLONE_S3_{name}": value for name, value in options.items()}
