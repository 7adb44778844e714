"""`cubinet init`."""

from __future__ import annotations

import argparse
import json
import keyword
import os
import re
import shlex
import sys
from pathlib import Path

from cubinet.cli import origin
from cubinet.core.errors import InputError

_TEMPLATES = Path(__file__).with_name("template")
_FILES = {
    ".bazelignore": "bazelignore",
    ".bazelrc": "bazelrc",
    ".gitignore": "gitignore",
    "BUILD.bazel": "BUILD.bazel",
    "MODULE.bazel": "MODULE.bazel",
    "csrc/scale.cu": "scale.cu",
    "pyproject.toml": "pyproject.toml",
    "src/{package}/__init__.py": "package.py",
    "tests/test_scale.py": "test_scale.py",
}
# If the user already has one of these, it is kept, and the library builds all the same.
_OPTIONAL = (".bazelignore", ".bazelrc", ".gitignore")
# A library with one of these names would replace a package that builds or tests it.
_TAKEN = {
    "cubinet",
    "filelock",
    "ninja",
    "pip",
    "pytest",
    "requests",
    "setuptools",
    "tqdm",
    "wheel",
}
_LONGEST_NAME = 100


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="where to write it; no file is overwritten")
    parser.add_argument("--name", help="the library's name (default: the folder's)")
    parser.add_argument(
        "--from",
        dest="source",
        metavar="SOURCE",
        help="the wheel, folder or URL that pip gets cubinet from (default: as it was installed)",
    )


def run(args: argparse.Namespace) -> int:
    if not args.folder.strip():
        raise InputError("the folder's name is empty; write . for the current one")
    folder = Path(os.path.abspath(os.path.expanduser(args.folder)))
    name = _distribution(folder.name if args.name is None else args.name)
    package = name.replace("-", "_")
    url = origin.installed() if args.source is None else origin.given(args.source)
    values = {"NAME": name, "PACKAGE": package, "URL": json.dumps(url)[1:-1]}
    files = {folder / path.format(package=package): source for path, source in _FILES.items()}
    kept = [path for path in files if os.path.lexists(path)]
    obstacles = {path for path in kept if path.name not in _OPTIONAL}
    obstacles |= {p for f in files for p in f.parents if os.path.lexists(p) and not p.is_dir()}
    if obstacles:
        raise InputError(
            f"nothing was written, since these exist: {', '.join(map(str, sorted(obstacles)))}. "
            "Name a new folder, and copy from it what you need"
        )
    for path, source in files.items():
        if path not in kept:
            text = (_TEMPLATES / f"{source}.in").read_text("utf-8")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(re.sub(r"@([A-Z]+)@", lambda match: values[match[1]], text))
        print("kept " if path in kept else "wrote", path.relative_to(folder))
    print(f"\nNext:\n  cd {shlex.quote(str(folder))}\n  TORCH_CUDA_ARCH_LIST=native pip install .")
    return 0


def _distribution(text: str) -> str:
    name = re.sub(r"[-_.\s]+", "-", text).strip("-").lower()
    package = name.replace("-", "_")
    if not re.fullmatch(r"[a-z][a-z0-9-]*", name) or len(name) > _LONGEST_NAME:
        problem = f"is not a letter followed by up to {_LONGEST_NAME - 1} ASCII letters and digits"
    elif keyword.iskeyword(package) or package in sys.stdlib_module_names | _TAKEN:
        problem = "is taken by Python or by a package that the build needs"
    else:
        return name
    raise InputError(f"the name {text!r} {problem}; give another with --name, such as my-kernels")
