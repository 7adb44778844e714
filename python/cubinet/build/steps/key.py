"""Writes the recipe of a kernel that is made of more than what one scan sees."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cubinet.core import keys
from cubinet.core.errors import InputError
from cubinet.core.recipe import Recipe


@dataclass(frozen=True)
class Arguments:
    paths: list[str]
    """The recipes that the scans wrote, in the order of the link."""
    recipe: dict[str, Any]
    """The fields that are no files."""
    embeds: dict[str, str]
    archives: list[tuple[str, str]]
    output: str


def run(arguments: Arguments) -> None:
    scans = (Recipe.loads(Path(path).read_bytes()) for path in arguments.paths)
    if not (units := [unit for scan in scans for unit in scan.units]):
        raise InputError("the folders in `srcs` hold no source to compile; correct their generator")
    embeds = {symbol: keys.digest_file(file) for symbol, file in arguments.embeds.items()}
    archives = [(name, keys.digest_file(file)) for name, file in arguments.archives]
    recipe = Recipe(units, embeds=embeds, archives=archives, **arguments.recipe)
    Path(arguments.output).write_text(recipe.dumps())
