"""How a build action's Python program gets its arguments and reports failure."""

from __future__ import annotations

import json
import resource
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

from cubinet.core.errors import CubinetError

Arguments = dict[str, Any]


def merge(lines: Iterable[str]) -> Arguments:
    """Each line is a JSON object, `+PATH` for the list `paths`, or `@FILE` with more lines.

    Lists and objects accumulate.
    """
    merged: Arguments = {}
    for line in lines:
        if line.startswith("@"):
            with open(line[1:], encoding="utf-8") as file:
                fields = merge(file)
        elif line.startswith("+"):
            fields = {"paths": [line[1:].removesuffix("\n")]}
        else:
            fields = json.loads(line)
        for name, value in fields.items():
            if isinstance(value, list):
                merged.setdefault(name, []).extend(value)
            elif isinstance(value, dict):
                merged.setdefault(name, {}).update(value)
            else:
                merged[name] = value
    return merged


def main(run: Callable[[Arguments], None]) -> None:
    """Runs a step. With the argument `usage`, records there what the step's tools used."""
    arguments = merge(sys.argv[1:])
    start = time.monotonic()
    try:
        run(arguments)
    except CubinetError as error:
        sys.exit(f"cubinet: {error}")
    if "usage" in arguments:
        tools = resource.getrusage(resource.RUSAGE_CHILDREN)
        usage = {
            "format": 1,
            "seconds": round(time.monotonic() - start, 3),
            "cpu_seconds": round(tools.ru_utime + tools.ru_stime, 3),
            "peak_bytes": tools.ru_maxrss * 1024,
        }
        with open(arguments["usage"], "w") as file:
            json.dump(usage, file)
