"""How a step gets its arguments: as JSON objects, which are merged and made into a dataclass."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import is_dataclass
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

Fields = dict[str, Any]

# Bazel sends a worker the arguments that start like this, and starts the worker with the others.
# Unlike those in a file, they stay in its execution log, where reports find them.
_FOR_A_WORKER = "--flagfile="
# Bazel 9.0 sends a worker each byte of those arguments as one character. This one shows that.
_SAMPLE = _FOR_A_WORKER + '{"sample":"é"}'
_GARBLED_SAMPLE = _SAMPLE.encode().decode("latin-1")


def read(words: Sequence[str]) -> Fields:
    """Each word is a JSON object, `+PATH` for the list `paths`, or `@FILE` with a word a line."""
    fields: Fields = {}
    garbled = _GARBLED_SAMPLE in words
    for word in words:
        if garbled and word.startswith(_FOR_A_WORKER):
            word = word.encode("latin-1").decode()
        if word.startswith("+"):
            fields.setdefault("paths", []).append(word[1:].removesuffix("\n"))
        elif word.startswith("@"):
            with open(word[1:], encoding="utf-8") as file:
                merge(fields, read(list(file)))
        elif word != _SAMPLE:
            merge(fields, json.loads(word.removeprefix(_FOR_A_WORKER)))
    return fields


def merge(fields: Fields, more: Fields) -> None:
    """Lists and objects accumulate."""
    for name, value in more.items():
        if isinstance(value, list):
            fields.setdefault(name, []).extend(value)
        elif isinstance(value, dict):
            fields.setdefault(name, {}).update(value)
        else:
            fields[name] = value


def typed(kind: Any, value: Any) -> Any:
    """Makes the dataclasses that a type names. A field that is unknown or absent is a TypeError."""
    if isinstance(kind, type) and is_dataclass(kind):
        nested = _nested(kind)
        return kind(**value | {n: typed(nested[n], value[n]) for n in nested.keys() & value})
    item = get_args(kind)[-1]
    if get_origin(kind) is dict:
        return {name: typed(item, each) for name, each in value.items()}
    return [typed(item, each) for each in value]


@cache
def _nested(kind: type) -> dict[str, Any]:
    """The types of the fields that hold dataclasses."""
    hints = get_type_hints(kind).items()
    return {name: hint for name, hint in hints if any(map(is_dataclass, (hint, *get_args(hint))))}
