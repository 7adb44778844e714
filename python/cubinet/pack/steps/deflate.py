"""Compresses a vendored tree once, so that an edit elsewhere only copies it."""

from __future__ import annotations

from dataclasses import dataclass

from cubinet.build import deflated
from cubinet.core import keys


@dataclass(frozen=True)
class Arguments:
    root: str
    output: str


def run(arguments: Arguments) -> None:
    deflated.write(arguments.output, keys.tree_files(arguments.root))
