"""Why the loader passed over a candidate."""

from collections.abc import Iterable
from typing import NamedTuple


class PassedOver(NamedTuple):
    """A provider or file that was not used."""

    candidate: str
    reason: str

    def __str__(self) -> str:
        return f"{self.candidate}: {self.reason}"


def explain(problem: str, passed_over: Iterable[PassedOver], remedy: str) -> str:
    """An error message with one line for each candidate."""
    return "\n".join([problem, *(f"  {entry}" for entry in passed_over), remedy])
