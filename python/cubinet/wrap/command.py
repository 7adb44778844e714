"""Reads a command of a build: what it compiles, with which flags, and what it writes."""

from __future__ import annotations

import glob
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from cubinet import vendors
from cubinet.build.reads import make_word
from cubinet.build.words import FORWARDS

LAUNCHERS = ("ccache", "sccache")
GCC = re.compile(r"(.+-)?(gcc|g\+\+|cc|c\+\+)(-[\d.]+)?")
_SOURCE = re.compile(r"(?!-).*\.(c|cc|cp|cpp|cxx|c\+\+|C|CPP|cu|hip)")
_COMPILES = ("-c", "-dc", "-dw", "--compile", "--device-c", "--device-w")
_QUOTED = re.compile(r"""'[^']*'|\\[^\n]|"(?:\\.|[^"\\])*\"""")
_NEEDS_A_SHELL = re.compile(r"[$`;&|<>(){\n]|(?:^|\s)[~#]|^\s*\w+=")
_DEEPEST_RESPONSE_FILE = 16

_PATH_FLAGS = ("-I", "-isystem", "-iquote", "-idirafter")
_FILE_FLAGS = ("-include", "-imacros")
_WITH_A_VALUE = re.compile(
    rf"({'|'.join([*_PATH_FLAGS, *_FILE_FLAGS])}|-M[FTQ]|-[oxBDUL]|-X[a-z]+$|--param$)(.*)",
    re.DOTALL,
)


class DeclinedError(Exception):
    """Why a compile runs as the build wrote it. It continues the sentence "The command…"."""


class Named(NamedTuple):
    """A flag with a path, as the command spells it."""

    flag: str
    path: str
    is_file: bool = False


@dataclass
class Compile:
    folder: str
    """Where it runs."""
    environment: Mapping[str, str]
    program: str
    vendor: str = ""
    """Empty if the program is the host compiler."""
    host_compiler: str = ""
    source: str = ""
    language: str = ""
    """As `-x` names it. It may be empty for the host compiler, which then decides."""
    output: str = ""
    flags: list[str | Named] = field(default_factory=list)
    """All that no other field holds."""
    gencode_flags: list[str] = field(default_factory=list)
    threads: int = 1
    """How many gencodes it compiles at once. Zero stands for no limit."""
    writes_dependencies: bool = False
    dependency_file: str = ""
    dependency_targets: list[str] = field(default_factory=list)
    """In make's spelling."""
    phony_headers: bool = False

    def add_path(self, flag: str, path: str, *, is_file: bool = False) -> None:
        """A file that is not in the command's folder is looked for on the search path."""
        if path == "-" or path.startswith(("=", "$SYSROOT")):
            raise DeclinedError(f"has the flag {flag} {path}")
        if is_file and not os.path.isfile(os.path.join(self.folder, path)):
            self.flags += [flag, path]
        else:
            self.flags.append(Named(flag, path, is_file))

    def flags_and_owners(self) -> Iterator[tuple[str | Named, bool]]:
        """Each flag, and whether it is the program's own and not one that it hands to a tool."""
        is_own = True
        for flag in self.flags:
            yield flag, is_own
            is_own = not (is_own and isinstance(flag, str) and FORWARDS.fullmatch(flag))

    def add_word(self, word: str) -> None:
        if not _SOURCE.fullmatch(word):
            self.flags.append(word)
        elif self.source:
            raise DeclinedError("compiles several sources")
        else:
            self.source = word


def is_compile(words: Sequence[str]) -> bool:
    return any(word in _COMPILES for word in words) and any(map(_SOURCE.fullmatch, words))


def is_compiler(program: str) -> bool:
    return bool(_vendor_of(program) or GCC.fullmatch(os.path.basename(program)))


def source_among(words: Sequence[str]) -> str:
    """For a message."""
    return next(filter(_SOURCE.fullmatch, words), "a source")


def read(text: str, folder: str, environment: Mapping[str, str]) -> Compile | None:
    """Reads a line for the shell. None if it is no compile."""
    try:
        words = shlex.split(text)
    except ValueError:
        return None
    # The shell leaves a pattern that matches no file as it is, as in `code=[a,b]`.
    patterns = (word for word in words if re.search(r"[*?[]", word))
    expands = (glob.glob(pattern, root_dir=folder) for pattern in patterns)
    if not (_NEEDS_A_SHELL.search(_QUOTED.sub(_unquoted, text)) or any(expands)):
        return from_words(words, folder, environment)
    # Any other reason would be about words that the compiler does not get.
    with suppress(DeclinedError):
        if not from_words(words, folder, environment):
            return None
    raise DeclinedError("is more than one plain run of a compiler")


def from_words(words: Sequence[str], folder: str, environment: Mapping[str, str]) -> Compile | None:
    """Like `read`, for a program and its arguments."""
    if not (words := list(dropwhile(lambda word: os.path.basename(word) in LAUNCHERS, words))):
        return None
    job = Compile(folder, environment, words[0], _vendor_of(words[0]))
    reader = vendors.wrapping(job.vendor) if job.vendor else None
    words = reader.expand(words[1:], job) if reader else list(_expanded(words[1:], folder))
    if not is_compile(words):
        return None
    (reader.read if reader else _read_gcc)(words, job)
    if not (job.source and job.output):
        raise DeclinedError("does not name its source and its object")
    return job


def response_file(folder: str, path: str, depth: int) -> list[str]:
    """The words in a file of flags. `depth` counts the files that led to it."""
    if depth >= _DEEPEST_RESPONSE_FILE:
        raise DeclinedError(f"nests more than {_DEEPEST_RESPONSE_FILE} response files")
    try:
        text = os.fsdecode(Path(folder, path).read_bytes())
        # Each compiler has its own rules for a backslash before anything else.
        if re.search(r'\\[^" ]', text) or ("\\" in text and "'" in text):
            raise ValueError
        return shlex.split(text)
    except (OSError, ValueError):
        raise DeclinedError("has a response file that is absent or has unusual escapes") from None


def value_of(flag: str, remaining: Iterator[str]) -> str:
    if (value := next(remaining, None)) is None:
        raise DeclinedError(f"ends in {flag}, which needs a value")
    return value


def _unquoted(match: re.Match[str]) -> str:
    """What is left of quoted text for the shell to expand."""
    return "$" if match[0][0] == '"' and re.search("[$`]", match[0]) else "_"


def _vendor_of(program: str) -> str:
    name = os.path.basename(program)
    return next(
        (vendor for vendor in vendors.NAMES if name == vendors.wrapping(vendor).PROGRAM), ""
    )


def _expanded(words: Sequence[str], folder: str, depth: int = 0) -> Iterator[str]:
    for word in words:
        if word.startswith("@") and os.path.isfile(os.path.join(folder, word[1:])):
            yield from _expanded(response_file(folder, word[1:], depth), folder, depth + 1)
        else:
            yield word


def _read_gcc(words: Sequence[str], job: Compile) -> None:
    job.host_compiler, remaining = job.program, iter(words)
    for word in remaining:
        if match := _WITH_A_VALUE.fullmatch(word):
            _read_gcc_value(match[1], match[2] or value_of(word, remaining), job)
        elif word in ("-MD", "-MMD"):
            job.writes_dependencies = True
        elif word == "-MP":
            job.phony_headers = True
        elif word != "-c" and not word.startswith("-Wl,"):
            job.add_word(word)


def _read_gcc_value(flag: str, value: str, job: Compile) -> None:
    if flag in _PATH_FLAGS or flag in _FILE_FLAGS:
        job.add_path(flag, value, is_file=flag in _FILE_FLAGS)
    elif flag == "-o":
        job.output = value
    elif flag == "-MF":
        job.dependency_file = value
    elif flag in ("-MT", "-MQ"):
        job.dependency_targets.append(value if flag == "-MT" else make_word(value))
    elif flag == "-x":
        if job.source or value not in ("c", "c++"):
            raise DeclinedError(f"has the flag -x {value}{' after its source' * bool(job.source)}")
        job.language = value
    elif flag in ("-D", "-U"):
        job.flags.append(flag + value)
    elif not (flag in ("-L", "-Xlinker") or (flag == "-B" and _has_only_a_linker(job, value))):
        job.flags += [flag, value]


def _has_only_a_linker(job: Compile, folder: str) -> bool:
    """conda's Python gives every compile such a folder, which matters only to a link."""
    path = os.path.join(job.folder, folder)
    return os.path.isdir(path) and set(os.listdir(path)) <= {"ld", "README"}
