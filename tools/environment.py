"""The checkout's .venv, in which the tests and benchmarks run."""

import subprocess
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PYTHON = CHECKOUT / ".venv/bin/python"


def install() -> bool:
    stamp = CHECKOUT / ".venv/installed"
    wanted = "".join(
        (CHECKOUT / f).read_text() for f in ("tools/requirements.txt", "pyproject.toml")
    )
    if stamp.exists() and stamp.read_text() == wanted:
        return True
    venv.create(CHECKOUT / ".venv", with_pip=True)
    # The compat mode is a plain path entry, which also serves the tests' subprocesses and mypy.
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--config-settings=editable_mode=compat"]
    done = subprocess.run([*pip, "-r", "tools/requirements.txt", "-e", "."], cwd=CHECKOUT)
    return not done.returncode and bool(stamp.write_text(wanted))
