"""Asks gcc where a compile looks for headers, so that every spelling of a flag is covered."""

from __future__ import annotations

import re
import shlex

from cubinet.build.sandbox import Sandbox
from cubinet.build.scan.reach import Search
from cubinet.build.tools import Command

# gcc's driver gives the short spellings, but hands on what `-Wp,` holds as it was typed.
_LONG = {
    "--define-macro": "-D",
    "--imacros": "-imacros",
    "--include": "-include",
    "--include-directory": "-I",
    "--include-directory-after": "-idirafter",
    "--include-prefix": "-iprefix",
    "--include-with-prefix": "-iwithprefix",
    "--include-with-prefix-after": "-iwithprefix",
    "--include-with-prefix-before": "-iwithprefixbefore",
}
_OPTION = re.compile(
    r"(-D|-I|-i(?:system|quote|dirafter|nclude|macros|prefix|withprefixbefore|withprefix))(.*)",
    re.DOTALL,
)


def add(search: Search, sandbox: Sandbox, command: Command) -> None:
    """Adds the folders, files and macros of a gcc command."""
    lines = sandbox.run([*command, "-###"]).split("\n")
    words = iter([word for line in lines if line.startswith(" ") for word in shlex.split(line)])
    prefix = ""
    for word in words:
        name, _, joined = word.partition("=")
        if not (match := _OPTION.fullmatch(_LONG[name] + joined if name in _LONG else word)):
            # A flag such as -fprofile-use=FILE reads a file too.
            search.names.extend([joined] if word.startswith("-f") and joined else [])
            continue
        option, value = match[1], match[2] or next(words, "")
        if option == "-D":
            name, equals, body = value.partition("=")
            search.defines.append(f"define {name} {body if equals else 1}")
        elif option in ("-include", "-imacros"):
            search.names.append(value)
        elif option == "-iprefix":
            prefix = value
        else:
            search.folders.append(prefix + value if option.startswith("-iwith") else value)
