"""`pack.py WHEEL LIST` zips a peer's modules with the writer that setuptools uses."""

import sys
from pathlib import Path

from wheel.wheelfile import WheelFile

if __name__ == "__main__":
    with WheelFile(sys.argv[1], "w") as wheel:
        for member in Path(sys.argv[2]).read_text().split():
            wheel.write(member)
