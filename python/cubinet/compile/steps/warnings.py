"""CudaWarnings: shows the warnings of bare cubins, which have no fatbin step to do it.

Arguments: `logs` (by pass) and `output`, which stays empty.
"""

from __future__ import annotations

from pathlib import Path

from cubinet.compile import diagnostics
from cubinet.core import action


def run(arguments: action.Arguments) -> None:
    diagnostics.show(arguments["logs"])
    Path(arguments["output"]).touch()


if __name__ == "__main__":
    action.main(run)
