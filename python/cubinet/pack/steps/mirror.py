"""CudaMirror: the provider wheels' files and manifests, each under its digest.

Arguments: `providers` (the wheels' folders) and `output`.
"""

from __future__ import annotations

import hashlib
from pathlib import Path

from cubinet.core import action
from cubinet.pack import archive


def run(arguments: action.Arguments) -> None:
    folder = Path(arguments["output"], "sha256")
    folder.mkdir(parents=True, exist_ok=True)
    for wheel in archive.read(arguments["providers"]):
        for name in wheel.namelist():
            if not name.partition("/")[0].endswith(".dist-info"):
                data = wheel.read(name)
                (folder / hashlib.sha256(data).hexdigest()).write_bytes(data)


if __name__ == "__main__":
    action.main(run)
