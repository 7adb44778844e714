"""CudaScan: copies a source and the first-party headers that it may reach into a tree.

Arguments: those of `job`, `paths` (of the source and of every header that it may include),
`indexes` (from CudaIndex) and `output`. A source with device code has a second tree, `ambient`:
the headers that a compile may read without the source, by `-include` or in place of a system one.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from cubinet.compile import job, reach
from cubinet.core import action, scanned
from cubinet.core.errors import InputError
from cubinet.core.gencodes import toolkit_targets

_OPTION = re.compile(r"(-I|-isystem|-iquote|-idirafter|-include|-imacros|-D)(.*)", re.DOTALL)


def run(arguments: action.Arguments) -> None:
    # One scan serves every gencode, even where this toolkit has none that the unit supports.
    fields = arguments["unit"] | {"supports": toolkit_targets(arguments["toolchain"]["version"])}
    every = {"unit": fields, "arch_list": [], "arch_defines": list(fields["arch_defines"])}
    with job.enter(arguments | every, "scan") as work:
        unit = work.unit
        step = "host-preprocess" if unit.is_cuda else "host-compile"
        extras = [[], *(copts for _, copts in unit.gencode_copts)]
        command = [word for copts in extras for word in work.plan(copts=copts)[step]]
    real = scanned.by_mirror_path(arguments["paths"])
    vendored = tuple(f"{tree}/" for tree in unit.trees)
    headers = {path for path in real if not path.startswith(vendored)}
    folders, names, defines = [], [], []
    for option, value in _options(command):
        if option == "-D":
            defines.append((value.partition("=")[0], value.partition("=")[2]))
        elif option in ("-include", "-imacros"):
            names.append(value)
        else:
            folders.append(value)
    for index in arguments["indexes"]:
        names += json.loads(Path(index).read_bytes())["names"]

    def read(path: str) -> bytes:
        return Path(real[path]).read_bytes()

    trees = {arguments["output"]: [unit.source]}
    if "ambient" in arguments:
        trees[arguments["ambient"]] = []
    try:
        for tree, sources in trees.items():
            os.makedirs(tree, exist_ok=True)
            for path in reach.closure(sources, headers, read, folders, names, defines) & headers:
                scanned.add(tree, path, real[path])
    except IsADirectoryError as error:
        raise InputError(f"{error.filename} is a folder; list its files with glob()") from None


def _options(command: list[str]) -> Iterator[tuple[str, str]]:
    words = iter(command)
    for word in words:
        if match := _OPTION.fullmatch(word):
            yield match[1], match[2] or next(words, "")


if __name__ == "__main__":
    action.main(run)
