"""`bazel run //:wheels -- DIR` puts this build's wheels in DIR, and replaces only their namesakes.

Its command line: the wheels' folders, `--`, and the user's words.
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from pathlib import Path


def deliver(folders: list[str], target: Path) -> list[Path]:
    target.mkdir(parents=True, exist_ok=True)
    copies = []
    for wheel in sorted(wheel for folder in folders for wheel in Path(folder).glob("*.whl")):
        # Builds for two toolkits may deliver the library wheel at the same time.
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target) as scratch:
            draft = shutil.copyfile(wheel, Path(scratch, "wheel"))
            copies.append(draft.replace(target / wheel.name))
    return copies


def main(*words: str) -> int:
    split = words.index("--")
    if len(words) != split + 2:
        print("name one folder for the wheels: bazel run TARGET -- DIR", file=sys.stderr)
        return 2
    # Bazel starts programs in their runfiles, and passes the user's own folder here.
    target = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), words[-1])
    try:
        print(*deliver(list(words[:split]), target), sep="\n")
    except OSError as error:
        print(f"cannot put the wheels in {target}: {error}; name another folder", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
