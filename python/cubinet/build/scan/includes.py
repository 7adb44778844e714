"""Finds all that a file may ask the preprocessor or the assembler for, whatever `#if` decides.

Whether `/*` starts a comment depends on the language, on `#if` and on earlier quotes. So each line
is judged by itself, and text that may be a directive counts as one.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_COMMENT = r"/\*.*?\*/"
_BLANK = r"[ \t\f\v\0]"
# What hides the start of a comment: a string, a character, a number such as 1'000, or <a header>.
_OPAQUE = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w.']*|\([ \t]*<[^>\n]*>"""
_GAP = rf"(?:{_BLANK}|/\*(?:[^*]|\*(?!/))*\*/)*"
_DIRECTIVE = (
    rf"{_BLANK}*(?:#|%:)(?={_GAP}(include_next|include|import|embed|define|if|elif|pragma)\b{_GAP}"
    rf"""("[^"\n]*"|<[^>\n]*>|(?:[A-Za-z_]\w*|{_OPAQUE}|//[^\n]*|{_COMMENT}|[^\n])*))"""
)
# Each starts with plain text, which `re` finds many times faster than an alternative.
_DIRECTIVES = [re.compile(start + _DIRECTIVE, re.DOTALL) for start in (r"\n", r"\*/")]
_COMMENTS = re.compile(rf"([A-Za-z_]\w*|{_OPAQUE})|//[^\n]*|{_COMMENT}", re.DOTALL)
# Outside a raw string, such text is a comment, or else the end of one that began earlier.
_CERTAIN_COMMENT = re.compile(r"\n[ \t]*/\*(?!/).*?\*/", re.DOTALL)
_DEPENDENCY = re.compile(r"""dependency\s*(?:\\?"([^"\\\n]+)|<([^>\n]+))""")
_ASSEMBLER = re.compile(r"""\.(?:incbin\b|include(?=[ \t]+\\?"))[ \t]*(?:(\\?")([^"\\\n]+)\1)?""")
_TRIGRAPHS = {"??=": "#", "??/": "\\"}


@dataclass(frozen=True)
class Directives:
    headers: list[str] = field(default_factory=list)
    """Each header that is spelled out, with its quotes or angle brackets."""
    macros: list[str] = field(default_factory=list)
    """The lines from which other names may follow, as `define A 1`, `if B(A)` or `include A`."""
    assembled: list[str] = field(default_factory=list)
    """The files of `.incbin` and `.include`. A name that macros piece together is empty."""


def directives(text: bytes) -> Directives:
    found = Directives()
    for source in _readings(text):
        if 'R"' not in source:
            source = _CERTAIN_COMMENT.sub("\n/**/", source)
        for kind, rest in (match for pattern in _DIRECTIVES for match in pattern.findall(source)):
            if kind in ("define", "if", "elif"):
                if kind == "define" or "(" in rest:
                    found.macros.append(f"{kind.removeprefix('el')} {_one_line(rest)}")
            elif kind != "pragma" and rest.startswith(('"', "<")):
                # The brackets say that the file's own folder does not end the search.
                found.headers.append(f"<{rest[1:-1]}>" if kind == "include_next" else rest)
            elif kind != "pragma":
                found.macros.append(f"include {_one_line(rest)}")
        found.headers.extend(f'"{a or b}"' for a, b in _DEPENDENCY.findall(source))
        found.assembled.extend(name for _, name in _ASSEMBLER.findall(source))
    return found


def mentions(text: bytes, word: str) -> bool:
    """Whether a macro's value may be used: it stands outside comments and tests of existence."""
    tested = re.compile(rf"(?:\bdefined[ \t(]+|#[ \t]*ifn?def[ \t]+){word}\b")
    for source in _readings(text):
        source = tested.sub("", source)
        if 'R"' not in source:
            source = _CERTAIN_COMMENT.sub("\n", source)
        lines = (line for line in source.split("\n") if word in line)
        # On a line with `*/`, what looks like the start of a comment may lie inside another.
        if any("*/" in line.partition(word)[0] or word in _one_line(line) for line in lines):
            return True
    return False


def _one_line(text: str) -> str:
    return (_COMMENTS.sub(lambda match: match[1] or " ", text) if "/" in text else text).strip()


def _readings(text: bytes) -> set[str]:
    """The text with its lines joined. Whether trigraphs count depends on `-std`."""
    plain = "\n" + text.decode("utf-8-sig", "surrogateescape")
    plain = replaced = plain.replace("\r\n", "\n").replace("\r", "\n")
    for trigraph, character in _TRIGRAPHS.items():
        replaced = replaced.replace(trigraph, character)
    return {re.sub(rf"\\{_BLANK}*\n", "", source) for source in {plain, replaced}}
