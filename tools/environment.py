"""The checkout's .venv, in which the tests and benchmarks run."""

import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT / "python"))

from cubinet.bazel import home  # noqa: E402

# Python makes no virtual environment at a path that PATH cannot hold.
VENV = (home.alias(CHECKOUT) if ":" in str(CHECKOUT) else CHECKOUT) / ".venv"
PYTHON = VENV / "bin/python"


def install() -> bool:
    stamp = VENV / "installed"
    files = ("tools/requirements.txt", "pyproject.toml")
    wanted = "".join([sys.version, *((CHECKOUT / file).read_text() for file in files)])
    if stamp.exists() and stamp.read_text() == wanted:
        return True
    venv.create(VENV, clear=True, with_pip=True)
    # The compat mode is a plain path entry, which also serves the tests' subprocesses and mypy.
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--config-settings=editable_mode=compat"]
    # Compiling all of torch would take a minute, and the tests import only a part of it.
    pip.append("--no-compile")
    done = subprocess.run([*pip, "-r", "tools/requirements.txt", "-e", "."], cwd=CHECKOUT)
    if done.returncode:
        return False
    # Python reads this file in the locale's encoding, and would not start on an accent in it.
    (entry,) = VENV.glob("lib/*/site-packages/__editable__.cubinet-*.pth")
    entry.write_text("../../../../python\n")
    stamp.write_text(wanted)
    return True
