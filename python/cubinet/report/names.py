"""Shortens long names, and keeps what tells them apart.

The instances of a template differ in a few arguments, anywhere among thousands of characters.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise
from os.path import commonprefix

LONGEST = 200
_GAP = "..."
_HEAD, _CONTEXT = 60, 16
# GitHub refuses a job's summary past 1 MiB.
_MOST_FORKS = 12
_WORD = re.compile(r"\w{0,32}")


def shorten(names: Iterable[str]) -> dict[str, str]:
    """Each name with its short form, which only many differences make longer than `LONGEST`."""
    ordered = sorted(set(names))
    shared = [len(commonprefix(pair)) for pair in pairwise(ordered)]  # noqa: RUF071 (they are no paths)
    before, after = _forks(shared), _forks(shared[::-1])[::-1]
    return {
        name: _short(name, sorted({*before[at], *after[at]})[-_MOST_FORKS:])
        for at, name in enumerate(ordered)
    }


def _forks(shared: list[int]) -> list[list[int]]:
    """For each of some sorted names, the places at which earlier ones first differ from it."""
    forks: list[list[int]] = [[]]
    for length in shared:
        forks.append([*(fork for fork in forks[-1] if fork < length), length])
    return forks


def _short(name: str, forks: list[int]) -> str:
    if len(name) <= LONGEST:
        return name
    spans = [(_word_start(name, fork - _CONTEXT), _word_end(name, fork + 12)) for fork in forks]
    spare = max(LONGEST - _HEAD - sum(end - start for start, end in spans), 0)
    spans += [(0, _word_end(name, _HEAD + spare // 2)), (len(name) - spare // 2, len(name))]
    text, reached = "", 0
    for start, end in sorted(spans):
        if start > reached + len(_GAP):
            text, reached = text + _GAP, start
        text += name[reached:end]
        reached = max(reached, end)
    return text


def _word_start(name: str, at: int) -> int:
    at = max(at, 0)
    return at - _word_end(name[max(at - 32, 0) : at][::-1], 0)


def _word_end(name: str, at: int) -> int:
    word = _WORD.match(name, at)
    return word.end() if word else at
