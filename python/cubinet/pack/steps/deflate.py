"""CudaDeflate: compresses a vendored tree once, so that an edit elsewhere only copies it.

Arguments: `root` and `output`.
"""

from __future__ import annotations

from cubinet.core import action, deflated, keys


def run(arguments: action.Arguments) -> None:
    deflated.write(arguments["output"], keys.tree_files(arguments["root"]))


if __name__ == "__main__":
    action.main(run)
