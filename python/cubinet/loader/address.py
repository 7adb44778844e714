"""Where a file can be fetched from."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from cubinet.core import manifest
from cubinet.core.errors import InputError


@dataclass(frozen=True)
class Address:
    """An HTTP address or a local path. It prints without user, password and query."""

    parts: SplitResult = field(repr=False)
    has_token: bool = False
    """Whether its path or query holds a secret, such as a signed token."""

    @classmethod
    def parse(cls, text: str, origin: str = "CUBINET_MIRROR or in the library") -> Address:
        if "://" not in text and "@" not in text.partition("/")[0]:
            return cls._local(os.path.expanduser(text))
        try:
            parts = urlsplit(text.strip())
            if parts.scheme == "file":
                return cls._local(unquote(parts.path))
            # An unescaped / ? or # in a password ends the host early, and the rest of the password
            # would be printed as a path.
            stray = ":" in parts.netloc and "@" in parts.path + parts.query + parts.fragment
            valid = parts.hostname and parts.port != 0 and not stray
            if valid and parts.scheme in ("http", "https"):
                return cls(parts)
        except ValueError:
            pass
        raise InputError(
            f"an address in {origin} is not valid; write "
            "https://host/path or a folder, and percent-encode the punctuation in a password"
        )

    @classmethod
    def _local(cls, path: str) -> Address:
        return cls(SplitResult("file", "", os.path.abspath(path), "", ""))

    @property
    def is_local(self) -> bool:
        return self.parts.scheme == "file"

    def mirrored(self, sha256: str) -> Address:
        """The place of a file in the mirror that has this address."""
        return self.below(f"{manifest.MIRRORED}/{sha256}")

    def below(self, name: str) -> Address:
        """A file in the folder that has this address. A query on a folder can only be a token."""
        path = f"{self.parts.path.rstrip('/')}/{name}"
        return Address(self.parts._replace(path=path), self.has_token or bool(self.parts.query))

    def __str__(self) -> str:
        if self.is_local:
            return self.parts.path
        return f"{self.parts.scheme}://{self.parts.netloc.rpartition('@')[2]}{self.parts.path}"
