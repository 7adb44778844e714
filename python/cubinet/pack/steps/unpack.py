"""CudaRuntime: unpacks wheels into one folder. Arguments: `wheels` (folders) and `output`."""

from __future__ import annotations

from cubinet.core import action
from cubinet.pack import archive


def run(arguments: action.Arguments) -> None:
    for wheel in archive.read(arguments["wheels"]):
        wheel.extractall(arguments["output"])


if __name__ == "__main__":
    action.main(run)
