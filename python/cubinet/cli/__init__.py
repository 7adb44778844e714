"""The `cubinet` command.

Each command is a module with `arguments(parser)` and `run(args) -> int`. Only the one that runs
is imported. A command that has no `arguments` gets its command line unparsed, as `args.words`.
"""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from cubinet.core.errors import CubinetError, InputError, program

# A command's module in this package, and its summary.
COMMANDS = {
    "wrap": ("wrap", "run an existing build, unchanged, with its compiles cached"),
    "init": ("init", "write a small working kernel library"),
    "bazel": ("bazel", "run the pinned Bazel, with the caches and the memory budget"),
    "archs": ("archs", "print a gencode list in canonical form"),
    "list": ("listing", "show installed libraries, their kernels and their providers"),
    "verify": ("verify", "check every installed artifact of a library"),
    "doctor": ("doctor", "show this machine, and what each kernel would load and why"),
    "prefetch": ("prefetch", "fill the store with all that a library can ask for"),
    "prebuild": ("prebuild", "compile the variants that no wheel holds, side by side"),
    "prune": ("prune", "bound the store by age and size"),
    "report": ("report", "show a build's cache hits, compiles, kernels and wheels"),
    "why": ("why", "say why a build's actions missed the cache"),
    "lock": ("lock", "pin a CUDA version, a host compiler, torch, or conda or PyPI packages"),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 for success, 1 for a failed check or build, and 2 for bad usage or input."""
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog=program(), description="Builds, inspects and stores CUDA kernel libraries."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    # The copy in a standalone library lacks the commands that build.
    parsers = {
        name: choices.add_parser(name, help=summary, description=summary)
        for name, (module, summary) in COMMANDS.items()
        if os.path.exists(os.path.join(__path__[0], f"{module}.py"))
    }
    name = words[0] if words and words[0] in parsers else parser.parse_args(words).command
    command = import_module(f"{__name__}.{COMMANDS[name][0]}")
    args = argparse.Namespace(words=words[words.index(name) + 1 :])
    if hasattr(command, "arguments"):
        command.arguments(parsers[name])
        args = parsers[name].parse_intermixed_args(args.words)
    try:
        status: int = command.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output again at exit, which would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (CubinetError, OSError) as error:
        print(f"cubinet {name}: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from cubinet.loader.sites import version_of

        print("cubinet", version_of("cubinet") or "(not installed)")
        parser.exit()
