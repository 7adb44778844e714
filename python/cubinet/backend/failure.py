"""Picks the cause of a failed command out of all that Bazel printed."""

from __future__ import annotations

import re

# What begins a message of Bazel's or of the launcher's own. A tool's output follows its ERROR.
_START = re.compile(
    r"^(?=(?:ERROR|FATAL|FAILED|WARNING|INFO|DEBUG|Loading|Analyzing|Computing main repo mapping):"
    r"|Target .* failed to build|\[[\d,]+ / [\d,]+\] |cubinet: \d+ cache hit)",
    re.MULTILINE,
)
_COMMAND = re.compile(r"ERROR: (?:.*?:\d+:\d+: )?(.*? failed): \((?:Exit \d+|\w[\w ]*)\): .*")
_ADVICE = re.compile(r"^Use --(sandbox_debug|verbose_failures) .*\n?", re.MULTILINE)
_DIAGNOSTIC = re.compile(r"^.*(?:\b(?:error|fatal)\b *(?:#[\w-]+)?:|undefined reference).*", re.M)
_MOST_LINES = 80


def explain(output: str, problem: str) -> str:
    """The first error, then what came with it, then `problem`."""
    text = _ADVICE.sub("", re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", output))
    errors = [
        _without_command(block.strip())
        for block in _START.split(text)
        if block.startswith(("ERROR:", "FATAL:"))
        and not block.startswith("ERROR: Build did NOT complete")
    ]
    lines = "\n".join(dict.fromkeys(errors)).splitlines()
    if not lines:
        # Bazel did not get to run, and the launcher's last words say why.
        lines = text.strip().splitlines()[-_MOST_LINES:]
    elif (first := _DIAGNOSTIC.search(errors[0])) and first[0] != lines[0]:
        # Warnings and a chain of includes may come before it.
        lines.insert(0, first[0])
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"({len(lines) - _MOST_LINES} more lines)"]
    return "\n".join([*lines, problem])


def _without_command(error: str) -> str:
    head, _, output = error.partition("\n")
    step = _COMMAND.fullmatch(head)
    return f"{output.strip()}\n{step[1]}." if step and output.strip() else error
