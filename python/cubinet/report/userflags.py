"""Finds the flags that a user gave Bazel, on the command line or in a bazelrc."""

from __future__ import annotations

import platform
import shlex
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from cubinet import settings

# For each command that builds, the bazelrc sections that apply to it, weakest first.
SECTIONS = {
    "build": ["always", "common", "build"],
    "run": ["always", "common", "build", "run"],
    "test": ["always", "common", "build", "test"],
    "coverage": ["always", "common", "build", "test", "coverage"],
}


def command(arguments: Sequence[str]) -> str:
    return next((word for word in arguments if word in SECTIONS), "build")


def effective(root: Path, arguments: Sequence[str]) -> dict[str, str]:
    """The last value of each `--name=value` or `--name value`."""
    words = list(takewhile(lambda word: word != "--", arguments))
    lines: dict[str, list[str]] = {}
    for file in _files(root, words):
        for section, *flags in _lines(root, file, ()):
            lines.setdefault(section, []).extend(flags)
    sections = SECTIONS[command(words)]

    def expand(flags: list[str], within: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        for name, value in _pairs(flags):
            if name == "enable_platform_specific_config":
                name, value = "config", platform.system().lower()
            if name != "config":
                yield name, value
            elif value not in within:
                for section in sections:
                    yield from expand(lines.get(f"{section}:{value}", []), (*within, value))

    defaults = [flag for section in sections for flag in lines.get(section, [])]
    return dict(expand(defaults + words, ()))


def _pairs(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            yield name, value if equals else following


def _files(root: Path, words: list[str]) -> list[Path]:
    if "--ignore_all_rc_files" in words:
        return []
    usual = {
        "--nosystem_rc": Path("/etc/bazel.bazelrc"),
        "--noworkspace_rc": root / ".bazelrc",
        "--nohome_rc": Path.home() / ".bazelrc",
    }
    named = [value for name, value in _pairs(words) if name == "bazelrc"]
    return [
        *(file for switch, file in usual.items() if switch not in words),
        *map(Path, settings.bazelrc_files()),
        *map(Path, takewhile(lambda value: value != "/dev/null", named)),
    ]


def _lines(root: Path, file: Path, within: tuple[Path, ...]) -> Iterator[list[str]]:
    # A pipe, as from `--bazelrc=<(...)`, can be read only once, and is Bazel's to read.
    if file in within or not file.is_file():
        return
    for line in file.read_text("utf-8", "replace").replace("\\\n", "").splitlines():
        try:
            words = shlex.split(line, comments=True)
        except ValueError:
            # Bazel lets a quote stay open.
            words = line.split()
        if words and words[0].startswith(("import", "try-import")):
            imported = Path(words[-1].replace("%workspace%", str(root)))
            yield from _lines(root, imported, (*within, file))
        elif words:
            yield words
