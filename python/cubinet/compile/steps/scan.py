"""CudaScan: copies a source and the first-party files that it may reach into a tree.

Arguments: those of `job`, `paths` (of the source and of every header that it may include),
`indexes` (from CudaIndex) and `output`. A source with device code has a second
tree, `ambient`: what the host compile may read without the source, by `-include`, by `.incbin` or
in place of a system header. For a generated folder, `each` is as in `folder`, and `languages` has
the language of each extension.
"""

from __future__ import annotations

import json
import os
from pathlib import Path

from cubinet.compile import job, search
from cubinet.compile.lookup import Declared
from cubinet.compile.reach import Reach, Search
from cubinet.compile.summary import Summary
from cubinet.core import action, folder, scanned
from cubinet.core.errors import InputError
from cubinet.core.gencodes import toolkit_targets

# There may be tens of thousands of these, and asking the system of each would slow every scan.
_SURELY_FILES = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc")


def run(arguments: action.Arguments) -> None:
    inputs = scanned.by_mirror_path(arguments["paths"])
    for file in inputs.values():
        if not file.endswith(_SURELY_FILES) and os.path.isdir(file):
            raise InputError(f"{file} is a folder; list its files with glob()")
    if "each" in arguments:
        _list_sources(arguments, list(inputs))
    declared = Declared(inputs, [*arguments["mounts"], *arguments["unit"]["trees"]])
    summaries = list(map(Summary.read, arguments["indexes"]))
    try:
        for own in folder.expanded(arguments):
            _scan(own, declared, summaries)
    except IsADirectoryError as error:
        raise InputError(f"{error.filename} is a folder; list its files with glob()") from None


def _list_sources(arguments: action.Arguments, paths: list[str]) -> None:
    root, languages = arguments["unit"]["source"], arguments["languages"]
    inside = sorted(path for path in paths if path.startswith(f"{root}/"))
    found = [(path, languages.get(path.rpartition(".")[2])) for path in inside]
    for path, language in found:
        if language == "":
            raise InputError(f"{path} is in `srcs`, but cubinet cannot compile such a file")
    Path(arguments["each"]["sources"]).write_text(json.dumps([pair for pair in found if pair[1]]))


def _scan(arguments: action.Arguments, declared: Declared, summaries: list[Summary]) -> None:
    # One scan serves every gencode, even where this toolkit has none that the unit supports.
    fields = arguments["unit"] | {"supports": toolkit_targets(arguments["toolchain"]["version"])}
    every = {"unit": fields, "arch_list": [], "arch_defines": list(fields["arch_defines"])}
    where = Search([], summaries=summaries)
    with job.enter(arguments | every, "scan") as work:
        unit = work.unit
        for copts in [[], *(copts for _, copts in unit.gencode_copts)]:
            plan = work.plan(copts=copts)
            search.add(
                where, work.mirror, plan["host-preprocess" if unit.is_cuda else "host-compile"]
            )
    reach = Reach(declared, where)
    ambient = reach.layout() if unit.has_device_code else None
    reach.add(unit.source)
    whole = reach.layout()
    whole.write(arguments["output"])
    if ambient and reach.assembled:
        assembler = Reach(declared, where)
        assembler.add_assembled(reach.assembled)
        ambient = assembler.layout()
    if "ambient" in arguments:
        (ambient or whole).write(arguments["ambient"])


if __name__ == "__main__":
    action.main(run)
