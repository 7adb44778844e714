"""Unpacks wheels into one folder."""

from __future__ import annotations

from dataclasses import dataclass

from cubinet.pack import archive


@dataclass(frozen=True)
class Arguments:
    wheels: list[str]
    """The folders that hold the wheels."""
    output: str


def run(arguments: Arguments) -> None:
    for wheel in archive.read(arguments.wheels):
        wheel.extractall(arguments.output)
