"""Runs a step once for each source of a generated folder, whose files Bazel cannot know ahead.

The argument `each` has `sources`, the file in which CudaScan lists them with their languages, and
`folders`, those paths among the other arguments that hold an entry for each source, by number.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cubinet.core.action import Arguments

Step = Callable[[Arguments], None]


def expanded(arguments: Arguments) -> Iterator[Arguments]:
    """The arguments for each source. Without `each` there is one source, and they stay the same."""
    if not (each := arguments.get("each")):
        yield arguments
        return
    for number, (source, language) in enumerate(json.loads(Path(each["sources"]).read_bytes())):
        own = _moved(arguments, {folder: f"{folder}/{number}" for folder in each["folders"]})
        yield own | {"unit": own.get("unit", {}) | {"source": source, "language": language}}


def for_each(run: Step, *, only_cuda: bool = True) -> Step:
    def run_each(arguments: Arguments) -> None:
        for own in expanded(arguments):
            if own is arguments or not only_cuda or own["unit"]["language"] == "cu":
                run(own)

    return run_each


def _moved(value: Any, paths: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {_moved(key, paths): _moved(item, paths) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, paths) for item in value]
    return paths.get(value, value) if isinstance(value, str) else value
