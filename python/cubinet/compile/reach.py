"""Over-approximates the first-party headers that a source reaches."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from cubinet.compile import includes


def closure(
    sources: Collection[str],
    headers: Collection[str],
    read: Callable[[str], bytes],
    folders: Iterable[str],
    names: Iterable[str],
    defines: Iterable[tuple[str, str]],
) -> set[str]:
    """The sources, and each of `headers` that they may read.

    `folders` is the search path, `names` is what else may be included from it (by `-include` or
    by a vendored header), and `defines` are the command line's macros. A name keeps its match in
    every folder, so the order of the search path, and `#include_next`, need no thought.
    """
    search = {".", *folders}
    macros: dict[str, set[str]] = defaultdict(set)
    computed: set[tuple[str, str]] = set()
    reached: set[str] = set()
    pending = set(sources)

    def want(name: str | None, *beside: str) -> None:
        for folder in (*beside, *search) if name else ():
            path = posixpath.normpath(f"{folder or '.'}/{name}")
            if path in headers and path not in reached:
                pending.add(path)

    def define(name: str, value: str) -> None:
        macros[name].add(value)
        # A vendored header may include whatever a macro names.
        want(includes.header_name(value))

    basenames = {posixpath.basename(header) for header in headers}
    for name in names:
        if name.rpartition("/")[2] in basenames:
            want(name)
    for name, value in defines:
        define(name, value)
    while pending:
        while pending:
            reached.add(path := pending.pop())
            found = includes.directives(read(path))
            for name, value in found.defines:
                define(name, value)
            for operand in found.operands:
                if literal := includes.header_name(operand):
                    want(literal, posixpath.dirname(path))
                else:
                    computed.add((operand, posixpath.dirname(path)))
        for operand, folder in computed:
            for expansion in _expansions(operand, macros):
                want(expansion, folder)
    if any(None in _expansions(operand, macros) for operand, _ in computed):
        return {*sources, *headers}
    return reached


def _expansions(operand: str, macros: dict[str, set[str]]) -> set[str | None]:
    """The header names that a macro may give. None stands for one that cannot be told."""
    names: set[str | None] = set()
    seen, pending = {operand}, [operand]
    while pending:
        text = pending.pop()
        if name := includes.header_name(text):
            names.add(name)
        elif text in macros:
            pending += macros[text] - seen
            seen |= macros[text]
        else:
            names.add(None)
    return names or {None}
