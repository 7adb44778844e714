"""CudaIndex: summarizes a vendored or toolchain tree once, so that no scan has to read it.

Arguments: `root`, `includes` (folders in it that are on the search path) and `output`.
"""

from __future__ import annotations

import os

from cubinet.compile.summary import Summary
from cubinet.core import action
from cubinet.core.errors import InputError


def run(arguments: action.Arguments) -> None:
    root = arguments["root"]
    if not os.path.isdir(root):
        raise InputError(f"`trees` takes folders, and {root} is none; put files in `hdrs`")
    Summary.of(root, arguments["includes"]).write(arguments["output"])


if __name__ == "__main__":
    action.main(run)
