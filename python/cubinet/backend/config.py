"""What to build and how, from pyproject.toml, the front end's settings and the environment."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cubinet import vendors
from cubinet.backend.target import Target
from cubinet.core.errors import InputError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Settings = Mapping[str, str | list[str]]
_LABEL = re.compile(r"(?://([\w./+@-]*))?:?([\w./+@-]*)")


def pyproject(root: Path) -> dict[str, Any]:
    return tomllib.loads((root / "pyproject.toml").read_text("utf-8-sig"))


def target(root: Path) -> Target:
    """The project's target, with no flags."""
    if not (root / "MODULE.bazel").is_file():
        raise InputError(
            f"{root} has no MODULE.bazel beside its pyproject.toml; `cubinet init` writes a "
            "project to copy one from"
        )
    table = pyproject(root).get("tool", {}).get("cubinet", {})
    if unknown := set(table) - {"target"}:
        raise InputError(f"[tool.cubinet] has {min(unknown)!r}, but its only key is `target`")
    text = table.get("target", "//:wheels")
    match = _LABEL.fullmatch(text.strip()) if isinstance(text, str) else None
    if not match or not any(match.groups()) or "..." in text:
        raise InputError(f"[tool.cubinet] has target = {text!r}; name one target, as //:wheels")
    package = match[1] or ""
    return Target(str(root), f"//{package}:{match[2] or Path(package).name}", [])


def flags(given: Settings | None) -> list[str]:
    """Bazel's flags for a wheel that this Python installs."""
    words = [f"--pybind11_pythons={sys.version_info[0]}.{sys.version_info[1]}"]
    words += [flag for vendor in vendors.NAMES for flag in vendors.commands(vendor).pip_flags()]
    texts = (given or {}).get("bazel", [])
    try:
        for text in [texts] if isinstance(texts, str) else texts:
            words += shlex.split(text)
    except ValueError as error:
        raise InputError(f"the setting `bazel` is not a list of flags: {error}") from None
    return words
