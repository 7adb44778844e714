"""`cubinet wrap`."""

from __future__ import annotations

import argparse

from cubinet.core.errors import InputError
from cubinet.wrap import session

_USAGE = "cubinet wrap -- COMMAND [ARGUMENT...]"
_HELP = f"""usage: {_USAGE}

Runs a build, such as `pip wheel .` or `cmake --build build`, with none of its files changed. The
compiles that its ninja starts become cached Bazel actions, one for each gencode."""


def run(args: argparse.Namespace) -> int:
    words: list[str] = args.words
    if words[:1] in (["-h"], ["--help"]):
        print(_HELP)
        return 0
    if words[:1] == ["--"]:
        words = words[1:]
    elif words and words[0].startswith("-"):
        raise InputError(f"there is no option {words[0]}; write `{_USAGE}`")
    if not words:
        raise InputError(f"name the command that builds; write `{_USAGE}`")
    return session.run(words)
