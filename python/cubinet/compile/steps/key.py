"""CudaKey: writes a kernel's recipe, from which its keys follow.

Arguments: `units` (each with `unit`, its scanned `tree`, and the `indexes` of its vendored
trees), `recipe` (the other fields of a Recipe, with files for digests) and `output`.
"""

from __future__ import annotations

import json
from pathlib import Path

from cubinet.core import action, folder, keys, scanned
from cubinet.core.errors import InputError
from cubinet.core.recipe import Recipe, Unit


def run(arguments: action.Arguments) -> None:
    units = []
    for item in (own for listed in arguments["units"] for own in folder.expanded(listed)):
        trees = {tree: _digest(index) for tree, index in item["indexes"].items()}
        layout = scanned.Layout.read(item["tree"])
        units.append(Unit(**{**item["unit"], **layout.unit_fields(), "trees": trees}))
    if not units:
        raise InputError("the folders in `srcs` hold no source to compile; correct their generator")
    fields = arguments["recipe"]
    embeds = {symbol: keys.digest_file(file) for symbol, file in fields.pop("embeds", {}).items()}
    archives = [(name, keys.digest_file(file)) for name, file in fields.pop("archives", [])]
    Path(arguments["output"]).write_text(
        Recipe(units, embeds=embeds, archives=archives, **fields).dumps()
    )


def _digest(index: str) -> str:
    with open(index, "rb") as file:
        return str(json.loads(file.readline()))


if __name__ == "__main__":
    action.main(run)
