"""Parses the sizes, ages and lists that users write in variables and options."""

from __future__ import annotations

import re

from cubinet.core.errors import InputError

DAY = 86400

# As in GNU tools: G and GiB are powers of 1024, and GB is a power of 1000.
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in [("", 1024), ("i", 1024), ("ib", 1024), ("b", 1000)]
}
_SECONDS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
    **dict.fromkeys(("", "d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
}


def size(text: str) -> int:
    """The bytes in a text such as `20G`. A number without a unit counts bytes."""
    return int(_quantity(text, _BYTES, "a size; write it as 500MB or 2GiB"))


def age(text: str) -> float:
    """The seconds in a text such as `12h`. A number without a unit counts days."""
    return _quantity(text, _SECONDS, "an age; write it as 90min, 12h, 7d or 2w")


def words(text: str) -> list[str]:
    """The items of a list that is separated by commas, semicolons or blanks."""
    return re.findall(r"[^\s,;]+", text)


def _quantity(text: str, units: dict[str, int], expected: str) -> float:
    match = re.fullmatch(r"([0-9]{1,20}(?:\.[0-9]+)?)\s*([a-z]*)", text.strip().lower())
    if not match or match[2] not in units:
        raise InputError(f"{text!r} is not {expected}")
    return float(match[1]) * units[match[2]]
