"""Finds the headers that a file may include, whatever `#if` decides."""

from __future__ import annotations

import re
from dataclasses import dataclass

_COMMENT_OR_LITERAL = re.compile(
    r"""/\*.*?\*/|//[^\n]*|(
        R"(?P<tag>[^()\s\\]{0,16})\(.*?\)(?P=tag)" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])'
        | include(?:_next)?[ \t(]*<[^>\n]*>
    )""",
    re.DOTALL | re.VERBOSE,
)
# Each of these starts with plain text, which `re` finds many times faster than an alternative.
_DIGRAPH = re.compile(r"%:(?=[ \t]*(?:include|import|embed|define))")
_INCLUDE = re.compile(r"#[ \t]*(?:include_next|include|import|embed)\b[ \t]*([^\n]*)")
_PROBE = re.compile(r"__has_include(?:_next)?\s*\(\s*(\"[^\"\n]*\"|<[^>\n]*>|[^)\n]*)")
_DEFINE = re.compile(r"#[ \t]*define[ \t]+(\w+)([^\n]*)")
_NAME = re.compile(r'"([^"\n]+)"|<([^>\n]+)>')


@dataclass(frozen=True)
class Directives:
    operands: list[str]
    """What follows each `#include` or `__has_include`: a header's name, or macros."""
    defines: list[tuple[str, str]]


def code(text: bytes) -> str:
    """The text with its lines joined and without its comments."""
    return _COMMENT_OR_LITERAL.sub(lambda match: match[1] or " ", _joined(text))


def directives(text: bytes, skip_comments: bool = True) -> Directives:
    """Without `skip_comments` this is many times faster, and also reports what comments hold."""
    source = _DIGRAPH.sub("#", code(text) if skip_comments else _joined(text))
    return Directives(
        operands=[found.strip() for found in _INCLUDE.findall(source) + _PROBE.findall(source)],
        defines=[(name, value.strip()) for name, value in _DEFINE.findall(source)],
    )


def header_name(operand: str) -> str | None:
    """`a.h` for `"a.h"` or `<a.h>`, and None for anything that needs expansion."""
    match = _NAME.match(operand)
    return match[1] or match[2] if match else None


def _joined(text: bytes) -> str:
    source = text.decode(errors="surrogateescape").replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(r"\\[ \t]*\n", "", source)
