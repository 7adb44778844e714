"""A user's virtual environment, outside the checkout."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from workspace import CHECKOUT

SOURCES = ["cuda_rules", "python", "LICENSE", "MANIFEST.in", "MODULE.bazel", "README.md"]
SOURCES += ["pyproject.toml", "setup.py"]
SETTINGS = ("CUBINET_REMOTE", "CUBINET_DEVICE", "CUBINET_DISABLE", "PYTHON", "TORCH_", "MAX_JOBS")


def copy_checkout(folder):
    """pip writes into a folder that it builds."""
    folder.mkdir(parents=True)
    for name in SOURCES:
        if (CHECKOUT / name).is_dir():
            ignore = shutil.ignore_patterns("__pycache__", "*.egg-info")
            shutil.copytree(CHECKOUT / name, folder / name, ignore=ignore)
        else:
            shutil.copy(CHECKOUT / name, folder)
    return folder


def files(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_file()}


def write(root, texts):
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text).lstrip("\n"))


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def servers(project):
    """The Bazel servers whose workspace is this project."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (f"--workspace_directory={project}\0".encode() in path.read_bytes())
        except OSError:
            continue
    return found


class User:
    def __init__(self, home, cache):
        self.home = home
        self.env = {k: value for k, value in os.environ.items() if not k.startswith(SETTINGS)}
        self.env |= {
            "CUBINET_CACHE_DIR": str(cache),
            "CUBINET_DISK_CACHE": str(cache / "disk"),
            "PATH": f"{home}/.venv/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def run(self, script, cwd=None, fails=False, **environment):
        """Runs shell commands, up to the first that fails."""
        done = subprocess.run(
            ["bash", "-ec", script],
            cwd=cwd or self.home,
            env=self.env | environment,
            capture_output=True,
            text=True,
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done
