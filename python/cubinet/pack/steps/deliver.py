"""`bazel run //:wheels -- DIR` puts this build's wheels in DIR, in place of the library's others.

Its command line: the package, the wheels' folders, `--`, and the user's words.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
from pathlib import Path


def deliver(package: str, folders: list[str], target: Path) -> list[Path]:
    stem = re.sub(r"_+", "_", package.lower())
    own = re.compile(rf"{stem}(_cubin|_jit_cache(_sm\d+[af]?)?)?(_part\d+)?-.*\.whl", re.IGNORECASE)
    target.mkdir(parents=True, exist_ok=True)
    copies = []
    for wheel in sorted(wheel for folder in folders for wheel in Path(folder).glob("*.whl")):
        draft = shutil.copyfile(wheel, target / f".{wheel.name}.partial")
        copies.append(draft.replace(target / wheel.name))
    # The library wheel may have another name than its package.
    names = tuple(copy.name.partition("-")[0] + "-" for copy in copies)
    for path in target.glob("*.whl"):
        if (own.fullmatch(path.name) or path.name.startswith(names)) and path not in copies:
            path.unlink()
    return copies


def main(package: str, *words: str) -> int:
    split = words.index("--")
    if len(words) != split + 2:
        print("name one folder for the wheels: bazel run TARGET -- DIR", file=sys.stderr)
        return 2
    # Bazel starts programs in their runfiles, and passes the user's own folder here.
    target = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), words[-1])
    try:
        print(*deliver(package, list(words[:split]), target), sep="\n")
    except OSError as error:
        print(f"cannot put the wheels in {target}: {error}; name another folder", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
