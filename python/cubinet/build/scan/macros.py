"""Finds every header name that macros may piece together, for `#include` and `__has_include`.

Which definition of a macro is in force is not known, so each one is tried, and so is none.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

Tokens = tuple[str, ...]

NUMBER = "\1"
"""Stands in a name for any number, such as the value of `__CUDA_ARCH__`."""

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|%:%:|%:|##|\.\.\.|\.?\d[\w.]*|[\w$]+|\S')
_DIGRAPHS = {"%:": "#", "%:%:": "##"}
_DEFINE = re.compile(r"define ([\w$]+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_PROBES = ("__has_include", "__has_include_next", "__has_embed")
_NAME = r'(?:"([^"]+)"|<([^>]+)>)'
_PROBED = re.compile(rf"(?:{'|'.join(_PROBES)})\({_NAME}")
# The macros that the compiler or <cubinet/params.h> may define as numbers.
_NUMERIC = re.compile(r"_[_A-Z]\w*|CUBINET_PARAM_\w+|linux|unix")
_UNTOLD = {"__FILE__", "__BASE_FILE__", "__FILE_NAME__", "__VA_OPT__"}
# A token that starts with this ends the body of the macro that it names.
_END = "\0"
_MOST_STEPS = 20_000


class UncertainError(Exception):
    """Any header may be meant."""


class _Macro(NamedTuple):
    name: str
    parameters: list[str] | None
    variadic: bool
    body: Tokens


class Table:
    """Lines of `Directives.macros`. They are sorted, and parsed only where they are asked for."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._text = "\n".join(["", *lines, ""])

    def starting(self, start: str) -> Sequence[str]:
        ends = (start, start[:-1] + chr(ord(start[-1]) + 1))
        return self._lines[slice(*(bisect_left(self._lines, end) for end in ends))]

    def defining(self, name: str) -> list[str]:
        start = f"define {name}"
        lines = self.starting(start)
        return [line for line in lines if not re.match(r"[\w$]", line[len(start) :])]

    @cached_property
    def defined(self) -> set[str]:
        return set(re.findall(r"\ndefine ([\w$]+)", self._text))

    def having(self, word: str) -> Iterator[str]:
        end = 0
        while (at := self._text.find(word, end)) >= 0:
            end = self._text.index("\n", at)
            yield self._text[self._text.rfind("\n", 0, at) + 1 : end]


class Expander:
    def __init__(self, tables: Iterable[Table]) -> None:
        self._tables = list(tables)
        self._macros: dict[str, list[_Macro]] = {}
        self._steps = 0

    @property
    def consulted(self) -> set[str]:
        """The words whose definitions have mattered so far."""
        return set(self._macros)

    def included(self, table: Table) -> set[str]:
        """What the `#include` lines of one table may name, without the blanks between tokens."""
        texts = (
            text for line in table.starting("include ") for text in self._texts(_tokens(line)[1:])
        )
        return {match[1] or match[2] for text in texts if (match := re.match(_NAME, text))}

    def probed(self, table: Table, probes: Iterable[str]) -> set[str]:
        """Like `included`, for `__has_include`. `probes` is from the method of that name."""
        calls = {call for probe in probes for _, call in _uses(table, probe) if call}
        texts = (text for call in calls for text in self._texts(call))
        return {a or b for text in texts for a, b in _PROBED.findall(text)}

    def probes(self) -> set[str]:
        """`__has_include`, and each macro that may hand an argument on to it."""
        found, pending = set(_PROBES), list(_PROBES)
        while pending:
            probe = pending.pop()
            uses = (use for table in self._tables for use in _uses(table, probe))
            new = {name for name, call in uses if not call} - found
            found |= new
            pending += new
        return found

    def _texts(self, tokens: Tokens) -> set[str]:
        self._steps = 0
        try:
            return set(map("".join, self._expand(tokens, frozenset())))
        except RecursionError:
            raise UncertainError from None

    def _expand(self, tokens: Tokens, expanding: frozenset[str]) -> set[Tokens]:
        results: set[Tokens] = set()
        pending: list[tuple[Tokens, Tokens, frozenset[str]]] = [((), tokens, expanding)]
        while pending:
            done, rest, expanding = pending.pop()
            self._step()
            if not rest:
                results.add(done)
                continue
            word, rest = rest[0], rest[1:]
            if word[0] == _END:
                pending.append((done, rest, expanding - {word[1:]}))
                continue
            if word in _UNTOLD:
                raise UncertainError
            pending.append(((*done, word), rest, expanding))
            if not word.replace("$", "_").isidentifier() or word in expanding:
                continue
            if _NUMERIC.fullmatch(word) and word not in _PROBES:
                pending.append(((*done, NUMBER), rest, expanding))
            for macro in self._definitions(word):
                for body, after, still in self._replacements(macro, rest, expanding):
                    pending.append((done, (*body, _END + word, *after), still | {word}))
        return results

    def _replacements(
        self, macro: _Macro, rest: Tokens, expanding: frozenset[str]
    ) -> Iterator[tuple[Tokens, Tokens, frozenset[str]]]:
        """Each text that may take a macro's place, what follows it, and the macros still open."""
        if macro.parameters is None:
            yield _substituted(macro.body, {}), rest, expanding
            return
        if not (length := _call_length(rest)):
            return
        call, count = rest[:length], len(macro.parameters)
        expanding -= {word[1:] for word in call if word[0] == _END}
        arguments = _arguments(call, count if macro.variadic else 0)
        arguments += [()] * (count - len(arguments))
        for values in product(*(self._expand(tokens, expanding) for tokens in arguments[:count])):
            self._step()
            given = dict(zip(macro.parameters, values, strict=True))
            yield _substituted(macro.body, given), rest[length:], expanding

    def _definitions(self, word: str) -> list[_Macro]:
        if word not in self._macros:
            lines = {line for table in self._tables for line in table.defining(word)}
            self._macros[word] = list(filter(None, map(_macro, lines)))
        return self._macros[word]

    def _step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise UncertainError


def _tokens(text: str) -> Tokens:
    return tuple(_DIGRAPHS.get(word, word) for word in _TOKEN.findall(text))


@lru_cache(maxsize=4096)
def _macro(line: str) -> _Macro | None:
    if not (match := _DEFINE.match(line)):
        return None
    listed = [word.strip() for word in (match[2] or "").split(",") if word.strip()]
    names = [word.removesuffix("...").strip() or "__VA_ARGS__" for word in listed]
    variadic = any(word.endswith("...") for word in listed)
    return _Macro(match[1], None if match[2] is None else names, variadic, _tokens(match[3]))


@lru_cache(maxsize=256)
def _uses(table: Table, probe: str) -> list[tuple[str, Tokens]]:
    """Tokens to expand for each use of a probe, or the name of the macro that hands it on."""
    uses: list[tuple[str, Tokens]] = []
    for line in table.having(probe):
        macro = _macro(line)
        tokens = macro.body if macro else _tokens(line)[1:]
        for at, word in enumerate(tokens):
            if word != probe or "defined" in tokens[max(at - 2, 0) : at]:
                continue
            call = tokens[at : at + 1 + _call_length(tokens[at + 1 :])]
            if not macro and probe in _PROBES and call[2:3] == ("<",):
                # Written out in an `#if`, such a name has no macros in it.
                uses.append(("", ("".join(call),)))
            elif not macro:
                uses.append(("", call if call[1:] else tokens))
            elif call[1:] and not set(call).intersection(["##", *(macro.parameters or ())]):
                uses.append(("", call))
            else:
                uses.append((macro.name, ()))
    return uses


def _call_length(tokens: Tokens) -> int:
    """How many tokens the arguments at the start take, with their parentheses; or 0."""
    depth = 0
    for count, word in enumerate(tokens, start=1):
        depth += (word == "(") - (word == ")")
        if depth <= 0 and word[0] != _END:
            return count if word == ")" and not depth else 0
    return 0


def _arguments(call: Tokens, most: int) -> list[Tokens]:
    """With `most`, the last argument takes all further commas."""
    arguments: dict[int, list[str]] = defaultdict(list)
    depth = number = 0
    for word in [word for word in call if word[0] != _END][1:-1]:
        depth += (word == "(") - (word == ")")
        if word == "," and not depth and number + 1 != most:
            number += 1
        else:
            arguments[number].append(word)
    return [tuple(arguments[at]) for at in range(number + 1)]


def _substituted(body: Tokens, given: dict[str, Tokens]) -> Tokens:
    """A macro's body with its arguments in place, after `#` and `##`."""
    result: list[str] = []
    for at, word in enumerate(body):
        before = body[at - 1] if at else ""
        if word == "##" or (word == "#" and given.keys() & body[at + 1 : at + 2]):
            continue
        # An empty word holds the place of an empty argument, for `##`.
        words = list(given.get(word, [word]) or [""])
        if before == "#" and word in given:
            words = ['"', *words, '"']
        if before == "##" and result:
            if result[-1] == "," or NUMBER in result[-1] + words[0]:
                raise UncertainError
            words[0] = result.pop() + words[0]
        result += words
    return tuple(filter(None, result))
