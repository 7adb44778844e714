"""CudaRuntime: unpacks wheels into one folder. Arguments: `wheels` (folders) and `output`."""

from __future__ import annotations

from pathlib import Path

from wheel.wheelfile import WheelFile

from cubinet.core import action


def run(arguments: action.Arguments) -> None:
    for folder in arguments["wheels"]:
        for path in Path(folder).glob("*.whl"):
            with WheelFile(path) as wheel:
                wheel.extractall(arguments["output"])


if __name__ == "__main__":
    action.main(run)
