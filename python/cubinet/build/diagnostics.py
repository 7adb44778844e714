"""Merges the warnings of a source's passes, so that each is shown once."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from pathlib import Path

# An assembler starts each line with its name and a level. The figures that it gives of a kernel
# stay with the line that names the kernel.
_HEADLINE = re.compile(
    r"\S.*\b(warning|remark)\b.*:"
    r"|\w+ (?:error|fatal|info(?!.*: (?:Used|Function prop|Compile time))) *:"
)
_CONTEXT = re.compile(r"In file included from |\S+: (In|At) ")
_ADVERT = "Remark: The warnings can be suppressed"


def merge(logs: Mapping[str, str]) -> str:
    """`logs` has the output of each pass. Each warning is followed by the passes that gave it."""
    texts: dict[str, str] = {}
    passes: dict[str, dict[str, None]] = {}
    for name, log in logs.items():
        for headline, text in _blocks(log):
            texts.setdefault(headline, text)
            passes.setdefault(headline, {})[name] = None
    return "".join(f"{text}\n  (in {', '.join(passes[key])})\n" for key, text in texts.items())


def show(logs: Mapping[str, str]) -> None:
    """Like `merge`, for the paths of logs."""
    texts = {name: Path(path).read_text("utf-8") for name, path in logs.items()}
    sys.stderr.write(merge(texts))


def _blocks(log: str) -> list[tuple[str, str]]:
    blocks: list[list[str]] = [[""]]
    for line in log.splitlines():
        if not line.strip() or line.startswith(_ADVERT):
            continue
        headline = _HEADLINE.match(line)
        if blocks[-1][0] and (headline or _CONTEXT.match(line)):
            blocks.append([""])
        if headline:
            blocks[-1][0] = line
        blocks[-1].append(line)
    return [(key or "\n".join(lines), "\n".join(lines)) for key, *lines in blocks if lines]
