"""CudaIndex: summarizes a vendored or toolchain tree once, so that no scan has to read it.

Arguments: `root`, `includes` (folders in it that are on the search path) and `output`.
"""

from __future__ import annotations

import os
from pathlib import Path

from cubinet.compile import includes
from cubinet.core import action, keys
from cubinet.core.errors import InputError

_NOT_HEADERS = (".a", ".o", ".so", ".bc", ".py", ".pyc", ".cubin")
_LARGEST_HEADER = 16 << 20


def run(arguments: action.Arguments) -> None:
    root = arguments["root"]
    if not os.path.isdir(root):
        raise InputError(f"`trees` takes folders, and {root} is none; put files in `hdrs`")
    files = keys.digest_tree(root)
    names = set()
    for path in files:
        file = Path(root, path)
        if file.suffix in _NOT_HEADERS or file.stat().st_size > _LARGEST_HEADER:
            continue
        if b"\0" in (text := file.read_bytes()):
            continue
        found = includes.directives(text, skip_comments=False)
        for operand in [*found.operands, *(value for _, value in found.defines)]:
            name = includes.header_name(operand) or ""
            beside = os.path.normpath(os.path.join(os.path.dirname(path), name))
            if name and not (operand[0] == '"' and beside in files):
                names.add(name)
    # An include that macros piece together can name any file of the tree.
    for folder in arguments["includes"]:
        start = "" if folder == "." else f"{folder}/"
        names.update(path.removeprefix(start) for path in files if path.startswith(start))
    summary = {"digest": keys.digest_value(files), "names": sorted(names)}
    Path(arguments["output"]).write_text(keys.canonical(summary))


if __name__ == "__main__":
    action.main(run)
