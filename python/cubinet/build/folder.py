"""Repeats a step for each source of a generated folder, whose files Bazel cannot know ahead.

The argument `each` has `listing`, the file in which the scan lists the sources with their
languages, and `folders`, those paths among the other arguments that hold a numbered entry for each.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from cubinet.build.arguments import Fields


def sources(listing: str) -> list[tuple[str, str]]:
    with open(listing, "rb") as file:
        return list(json.load(file))


def expanded(fields: Fields) -> Iterator[Fields]:
    """The arguments for each source. Without `each` there is one source, and they stay the same."""
    if not (each := fields.pop("each", None)):
        yield fields
        return
    for number, (source, language) in enumerate(sources(each["listing"])):
        own = _moved(fields, {folder: f"{folder}/{number}" for folder in each["folders"]})
        yield own | {"unit": own["unit"] | {"source": source, "language": language}}


def _moved(value: Any, paths: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: _moved(item, paths) for name, item in value.items()}
    return paths.get(value, value) if isinstance(value, str) else value
