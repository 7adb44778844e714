"""CudaTorchVersion: checks the version that the manifest will claim against torch's headers.

Arguments: `root`, `version` and `output`, which stays empty.
"""

from __future__ import annotations

import re
from pathlib import Path

from cubinet.core import action
from cubinet.core.errors import InputError


def run(arguments: action.Arguments) -> None:
    headers = Path(arguments["root"]).glob("**/torch/**/version.h")
    pattern = re.compile(r'#define TORCH_VERSION[\s\\]+"([\d.]+)')
    found = {version for path in headers for version in pattern.findall(path.read_text())}
    if found != {arguments["version"]}:
        raise InputError(
            f"torch_headers has the version {arguments['version']}, but its headers are those of "
            f"{' and '.join(sorted(found)) or 'no torch'}; correct `version` or `root`"
        )
    Path(arguments["output"]).touch()


if __name__ == "__main__":
    action.main(run)
