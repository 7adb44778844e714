"""The address of a cache or remote execution engine, with its password kept separately."""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes, urlsplit

from cubinet.core.errors import InputError


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int | None
    path: str
    """Without a slash at either end."""
    authorization: str | None = field(default=None, repr=False)
    """The value of the header that proves who is asking."""

    @classmethod
    def parse(cls, text: str, setting: str, schemes: tuple[str, ...]) -> Address:
        """No error repeats `text`, since any piece of a malformed address may be a password."""
        forms = ", ".join(f"{scheme}://" for scheme in schemes)
        invalid = InputError(
            f"{setting} is not a valid address. It must start with one of {forms} and have no "
            "query; write / ? # or a blank in a password as %2F %3F %23 %20"
        )
        try:
            parts = urlsplit(text)
            host, port = parts.hostname or "", parts.port
        except ValueError:
            raise invalid from None
        if (
            parts.scheme not in schemes
            or not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-f:]+", host, re.ASCII)
            or not re.fullmatch(r"[\w/.~%+=,:-]*", parts.path, re.ASCII)
            or re.search(r"[\s?#]", text)
            or len(text) > 8192
        ):
            raise invalid
        login, authorization = parts.netloc.rpartition("@")[0], None
        # A CI template leaves `user:@host` where a fork has no secret.
        if parts.password or (login and ":" not in login):
            pair = unquote_to_bytes(login if ":" in login else f"{login}:")
            authorization = f"Basic {base64.b64encode(pair).decode()}"
        path = "/".join(filter(None, parts.path.split("/")))
        return cls(parts.scheme, host, port, path, authorization)

    @property
    def is_grpc(self) -> bool:
        return self.scheme.startswith("grpc")

    @property
    def has_tls(self) -> bool:
        return self.scheme in ("https", "grpcs")

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"

    def __str__(self) -> str:
        return f"{self.origin}/{self.path}".rstrip("/")
