"""Checks the commands that a compiler's driver would run. There a flag has one spelling."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from cubinet.core.errors import InputError

_REFUSED = {
    r"-m(arch|tune|cpu)=native": "gives each machine another binary under one key; name a CPU",
    r"@.+|--?specs(=.*)?": "names a file of flags; list the flags themselves",
    r"-B([^a-z].*)?|--prefix(=.*)?|-wrapper|-fplugin=.*": (
        "changes the compiler's own programs; choose a toolchain with --cuda_host_compiler"
    ),
    r"-M[MDFGPQT]?|-MMD|-M[FQT].+|--(write-|user-|write-user-)?dependencies": (
        "is not needed, since cubinet tracks the headers itself; remove it"
    ),
}
_LIST = re.compile(r"-W[lap],")
# A path is a word, follows `=`, or is joined to one of these flags.
_JOINED = r"-[ILRTo]|-l:|-i(?:system|quote|dirafter|nclude|macros|prefix|sysroot)"
_PATH = re.compile(rf"(?:^(?:{_JOINED}|(?!-))|=)([^=]+)")
# What these name is text in the output, and no file that a tool opens.
_TEXT = (
    r"-[DU]|--(un)?define-macro|--?rpath(?!-)|--?soname|-f[\w-]+-prefix-map"
    r"|-fprofile-(dir|generate)"
)


def words(command: Sequence[str]) -> Iterator[str]:
    """The arguments, with those that gcc hands on to its tools as words of their own."""
    for word in command[1:]:
        if _LIST.match(word):
            yield from word.split(",")[1:]
        elif word not in ("-Xlinker", "-Xassembler", "-Xpreprocessor"):
            yield word


def check(command: Sequence[str], subject: str, texts: str = "(?!)") -> None:
    """Refuses what would make the result depend on more than its cache key.

    `texts` is a pattern for further flags whose values are no files.
    """
    text = re.compile(f"{_TEXT}|{texts}")
    before = ""
    for word in words(command):
        is_text = text.match(word) or text.fullmatch(before)
        before = word
        if is_text:
            continue
        for pattern, problem in _REFUSED.items():
            if re.fullmatch(pattern, word):
                raise InputError(f"{subject}: the flag {word} {problem}")
        for path in _PATH.findall(word):
            if path != os.devnull and re.match(r"/|\.\.(/|$)", os.path.normpath(path)):
                raise InputError(
                    f"{subject}: a flag names {path}, which lies outside the workspace and so is "
                    "in no cache key. Declare headers in `hdrs` or `trees`, and libraries in "
                    "`libs`. The toolkit's own folders are searched without a flag"
                )
