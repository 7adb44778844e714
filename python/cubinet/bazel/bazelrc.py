"""Reads bazelrc files, and works out which flags a user gave Bazel."""

from __future__ import annotations

import os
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


def lines(file: Path) -> Iterator[list[str]]:
    """The words of each line of one file. Its imports are not followed."""
    # A pipe, as from `--bazelrc=<(...)`, can be read only once, and is Bazel's to read.
    text = file.read_text("utf-8", "replace") if file.is_file() else ""
    for line in text.replace("\\\n", "").splitlines():
        try:
            words = shlex.split(line, comments=True)
        except ValueError:
            # Bazel lets a quote stay open.
            words = line.split()
        if words:
            yield words


def path(root: Path, value: str) -> str:
    """The path in a flag's value, with `%workspace%` and `~` expanded."""
    return os.path.expanduser(value.replace("%workspace%", str(root)))


def required_files(root: Path) -> list[Path]:
    """A workspace's .bazelrc and all that it needs by `import`, but not by `try-import`."""
    files = [root / ".bazelrc"]
    for file in files:
        named = (root / _imported(root, words) for words in lines(file) if words[0] == "import")
        files += {Path(os.path.normpath(other)) for other in named} - set(files)
    return files


def command(arguments: Sequence[str]) -> str:
    """The command whose sections apply. Those that build nothing get the flags of `build`."""
    return next((word for word in arguments if word in SECTIONS), "build")


def effective(root: Path, arguments: Sequence[str]) -> dict[str, str]:
    """The value that wins for each flag, from the bazelrc files and the command line."""
    words = list(takewhile(lambda word: word != "--", arguments))
    by_section: dict[str, list[str]] = {}
    for file in _files(root, words):
        for section, *flags in _with_imports(root, file, ()):
            by_section.setdefault(section, []).extend(flags)
    sections = SECTIONS[command(words)]

    def expand(flags: list[str], within: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        for name, value in _pairs(flags):
            if name == "enable_platform_specific_config":
                name, value = "config", platform.system().lower()
            if name != "config":
                yield name, value
            elif value not in within:
                for section in sections:
                    yield from expand(by_section.get(f"{section}:{value}", []), (*within, value))

    defaults = [flag for section in sections for flag in by_section.get(section, [])]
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


def _imported(root: Path, words: list[str]) -> Path:
    return Path(words[-1].replace("%workspace%", str(root)))


def _with_imports(root: Path, file: Path, importers: tuple[Path, ...]) -> Iterator[list[str]]:
    for words in lines(file) if file not in importers else ():
        if words[0].startswith(("import", "try-import")):
            yield from _with_imports(root, _imported(root, words), (*importers, file))
        else:
            yield words
