"""What each function of a cubin needs, from what `ptxas -v` and `nm` print."""

from __future__ import annotations

import re
from typing import Any

_SUBJECT = re.compile(r"(?:Compiling entry function '|Function properties for )([^\s']+)")
_SYMBOL = re.compile(r"^[0-9a-f]+ ([0-9a-f]+) [A-Za-z] (.+)$", re.MULTILINE)
_FIGURES = {
    "registers": re.compile(r"Used (\d+) registers"),
    "spill_stores": re.compile(r"(\d+) bytes spill stores"),
    "spill_loads": re.compile(r"(\d+) bytes spill loads"),
    "stack_bytes": re.compile(r"(\d+) bytes (?:stack frame|cumulative stack size)"),
    "shared_bytes": re.compile(r"(\d+) bytes smem"),
}


def describe(ptxas: str, symbols: str, demangled: str) -> list[dict[str, Any]]:
    """`symbols` is from `nm --no-sort --print-size`, and `demangled` the same with `--demangle`.

    A device function that was not inlined has its own spills and stack, but its code and its
    registers count towards each kernel that calls it.
    """
    sizes = {symbol: int(size, 16) for size, symbol in _SYMBOL.findall(symbols)}
    pairs = zip(_SYMBOL.findall(symbols), _SYMBOL.findall(demangled), strict=True)
    names = {symbol: name for (_, symbol), (_, name) in pairs}
    functions: dict[str, dict[str, Any]] = {}
    figures: dict[str, Any] = {}
    for line in ptxas.splitlines():
        if subject := _SUBJECT.search(line):
            symbol = subject[1]
            blank = {"name": names.get(symbol, symbol), "kernel": False} | dict.fromkeys(
                _FIGURES, 0
            )
            figures = functions.setdefault(symbol, blank | {"code_bytes": sizes.get(symbol, 0)})
            figures["kernel"] |= "entry function" in line
        elif figures:
            for name, pattern in _FIGURES.items():
                if found := pattern.search(line):
                    figures[name] = max(figures[name], int(found[1]))
    return [{"symbol": symbol, **functions[symbol]} for symbol in sorted(functions)]
