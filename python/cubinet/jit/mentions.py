"""The headers that a compile's files and flags ask for, whether or not they were found."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

_PROBES = frozenset({"__has_include", "__has_include_next", "__has_embed"})
# gcc's own macros that a path may hold.
_PREDEFINED = frozenset({"linux", "unix"})

_GAP = r"(?:[ \t]|/\*(?s:.*?)\*/)*"
_LITERAL = r'"[^"\n]+"|<[^>\n]+>'
# It only looks ahead, so that what is mistaken for a comment hides no later directive.
_DIRECTIVE = re.compile(
    rf"#{_GAP}(include_next|include|import|embed|define|if|elif)\b{_GAP}"
    rf"(?=((?:[^\n\"/<]+|{_LITERAL}|/\*(?s:.*?)\*/|[\"<]|/(?!/))*))"
)
_DEFINITION = re.compile(r"(\w*)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_TEST = re.compile(r"\bdefined\s*(?:\(\s*\w+\s*\)|\w+)")


@dataclass(frozen=True)
class Text:
    """One file's directives, whatever `#if` decides."""

    includes: list[str]
    """Each operand, as `<a.h>`, `"a.h"` or a macro."""
    conditions: list[str]
    macros: list[tuple[str, str, str]]
    """Each one's name, parameters and body."""

    @classmethod
    def parse(cls, source: str) -> Text:
        text = cls([], [], [])
        joined = re.sub(r"\\[ \t]*\n", "", source).replace("%:", "#")
        for directive, rest in _DIRECTIVE.findall(joined):
            if directive == "define":
                text.macros.append(_DEFINITION.findall(rest)[0])
            elif directive in ("if", "elif"):
                text.conditions.append(rest)
            else:
                literal = re.match(_LITERAL, rest)
                text.includes.append(literal[0] if literal else rest)
        return text

    @classmethod
    def of_flags(cls, words: Iterable[str]) -> Text:
        """Takes every `NAME` or `NAME=VALUE` that a flag could define for a macro."""
        pattern = r"(?:^(?!-)|-D\s*|define-macro[= ]|,(?!-))(\w+)(?:\(([^)]*)\))?(?=(?:=(.*))?)"
        return cls([], [], [macro for word in words for macro in re.findall(pattern, word)])


def probed(texts: list[Text]) -> set[str] | None:
    """Each operand of `__has_include`, as `<a.h>` or `"a.h"`. None if a macro makes one."""
    macros = [macro for text in texts for macro in text.macros]
    names = _PREDEFINED | {name for name, _, _ in macros}
    conditions = [("", "", condition) for text in texts for condition in text.conditions]
    operands: set[str] = set()
    seen, pending = set(_PROBES), set(_PROBES)
    while pending:
        probe = pending.pop()
        call = re.compile(rf"\b{probe}\b(?:\s*\(\s*({_LITERAL}|[^)]*))?")
        for name, parameters, body in (use for use in macros + conditions if probe in use[2]):
            for operand in map(str.strip, call.findall(_TEST.sub("", body))):
                if name and operand == parameters.strip():
                    # Another name for the probe, such as CCCL's _CCCL_HAS_INCLUDE.
                    pending |= {name} - seen
                    seen.add(name)
                    continue
                words = set(re.findall(r"\w+", operand))
                # Macros expand inside <...>, unless it stands in the `#if` itself.
                expands = operand[:1] == "<" and (name or probe not in _PROBES)
                replaced = words & names or words & set(re.findall(r"\w+", parameters))
                if not re.fullmatch(_LITERAL, operand) or (expands and replaced):
                    return None
                operands.add(operand)
    return operands
