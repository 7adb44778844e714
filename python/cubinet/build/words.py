"""Splits users' compiler flags into words, as they are typed."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable

from cubinet.core.errors import InputError

# The value of one of these is another tool's flag, and so starts with a dash.
FORWARDS = re.compile(r"-X[a-z]+|--\w+-options")
_HAS_VALUE = re.compile(r"-[DUIL]\S|-[\w-]+=")
_NOT_A_FLAG = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|\([^()]*\)""")


def split(flags: Iterable[str]) -> list[str]:
    """Makes two words of `-Xlinker -v`, and leaves `-DNAME="a b"` and `-DN=(5 - 2)` as one."""
    words: list[str] = []
    for flag in filter(None, map(str.strip, flags)):
        words += [flag] if words and FORWARDS.fullmatch(words[-1]) else _words(flag)
    return words


def _words(text: str) -> list[str]:
    """One entry of a list of flags: several flags, one with its value, or a value alone."""
    if text[0] == "'" or re.search(r"\s--?[A-Za-z]", _outline(text)):
        return _shell_words(text)
    first, *rest = text.split(maxsplit=1)
    if first in ("-D", "--define-macro"):
        return [first, *rest]
    whole = not rest or text[0] not in '-"' or _HAS_VALUE.match(text)
    return [text] if whole else _shell_words(text)


def _outline(flag: str) -> str:
    """Without what stands in quotes or parentheses."""
    while (shorter := _NOT_A_FLAG.sub("_", flag)) != flag:
        flag = shorter
    return flag


def _shell_words(flag: str) -> list[str]:
    """As a shell splits it, but for the blanks within a macro's parentheses."""
    try:
        words = shlex.split(flag)
    except ValueError as error:
        raise InputError(f"cannot split the flag {flag!r}: {error}") from None
    joined: list[str] = []
    for word in words:
        if joined and "(" in _outline(joined[-1]):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return words if "(" in _outline(joined[-1]) else joined
