"""Keeps a registry's address, which may hold a token, out of what cubinet prints."""

from __future__ import annotations

import re

_ADDRESS = re.compile(r"\w+://[^\s)'\"]+|(?<=host=')[^']+|(?<=with url: )\S+")


def hide(message: str) -> str:
    """The message of pip or of the conda client, without its addresses."""
    return _ADDRESS.sub("(address)", message)
