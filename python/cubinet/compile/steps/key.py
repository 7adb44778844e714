"""CudaKey: writes a kernel's recipe, from which its keys follow.

Arguments: `units` (each with `unit`, its scanned `tree`, and the `indexes` of its vendored
trees), `recipe` (the other fields of a Recipe, with files for digests) and `output`.
"""

from __future__ import annotations

import json
from pathlib import Path

from cubinet.core import action, keys, scanned
from cubinet.core.recipe import Recipe, Unit


def run(arguments: action.Arguments) -> None:
    units = []
    for item in arguments["units"]:
        trees = {
            tree: json.loads(Path(index).read_bytes())["digest"]
            for tree, index in item["indexes"].items()
        }
        files = scanned.digests(item["tree"])
        units.append(Unit(**{**item["unit"], "files": files, "trees": trees}))
    fields = arguments["recipe"]
    embeds = {symbol: keys.digest_file(file) for symbol, file in fields.pop("embeds", {}).items()}
    Path(arguments["output"]).write_text(Recipe(units, embeds=embeds, **fields).dumps())


if __name__ == "__main__":
    action.main(run)
