"""Shows the warnings of bare cubins, which have no later step to do it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from cubinet.build import diagnostics


@dataclass(frozen=True)
class Arguments:
    logs: dict[str, str]
    """By pass."""
    output: str
    """It stays empty."""


def run(arguments: Arguments) -> None:
    diagnostics.show(arguments.logs)
    Path(arguments.output).touch()
