"""Summarizes a part or a vendored tree once, so that no scan has to read it."""

from __future__ import annotations

import os
from dataclasses import dataclass

from cubinet.build.scan.summary import Summary
from cubinet.core.errors import InputError


@dataclass(frozen=True)
class Arguments:
    root: str
    includes: list[str]
    """Its folders that are on the search path."""
    output: str


def run(arguments: Arguments) -> None:
    root = arguments.root
    if not os.path.isdir(root):
        raise InputError(f"`trees` takes folders, and {root} is none; put files in `hdrs`")
    Summary.of(root, arguments.includes).write(arguments.output)
