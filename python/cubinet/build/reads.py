"""Checks the files that the preprocessor, the assembler and the linker really read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cubinet.build import installed
from cubinet.build.sandbox import WORK, Sandbox
from cubinet.build.toolchain import Environment
from cubinet.core.errors import CubinetError


def parse(listing: str) -> list[str]:
    """The paths in a dependency file of gcc or of the assembler."""
    with open(listing, encoding="utf-8", errors="surrogateescape") as file:
        words = re.findall(r"(?:\\.|[^\s\\])+", file.read().replace("\\\n", " "))
    paths = (word for word in words if not word.endswith(":"))
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in paths]


def make_word(path: str) -> str:
    """A path as a dependency file spells it."""
    return re.sub(r"([ #])", r"\\\1", path).replace("$", "$$")


def append(listing: str, paths: Iterable[str]) -> None:
    """Adds to a file that `parse` reads."""
    with open(listing, "a", encoding="utf-8", errors="surrogateescape") as file:
        print("reads:", *map(make_word, paths), file=file)


def account_for(arguments: Environment, sandbox: Sandbox, paths: list[str]) -> None:
    """Refuses a file that no key covers, and adds all to the output `reads`, if there is one."""
    if arguments.toolchain.hermetic:
        _refuse_undeclared(sandbox, paths)
    elif arguments.toolchain.as_given:
        _refuse_undeclared(sandbox, [path for path in paths if path[0] != "/"])
        absolute = (path for path in paths if path[0] == "/")
        installed.check_reads(arguments.installed, sandbox.subject, absolute)
    if arguments.reads:
        # No byte of a shared library enters the module, and some have gigabytes.
        append(arguments.reads, (path for path in paths if not re.search(r"\.so[.\d]*$", path)))


def of_compile(sandbox: Sandbox, command: Sequence[str]) -> tuple[str, list[str]]:
    """Runs gcc. Returns what it printed, and the files that it and the assembler read."""
    included, assembled = f"{WORK}/included.d", f"{WORK}/assembled.d"
    output = sandbox.run(
        [*command, "-MD", "-MF", included, "-MT", "reads", f"-Wa,--MD,{assembled}"]
    )
    paths = []
    for listing in filter(Path.exists, (Path(sandbox / name) for name in (included, assembled))):
        paths += parse(str(listing))
        listing.unlink()
    # The assembler also lists its temporary input, and the name in a `.file` line.
    return output, [p for p in paths if not p.startswith(WORK) and os.path.exists(sandbox / p)]


def of_link(sandbox: Sandbox, command: Sequence[str]) -> tuple[str, list[str]]:
    """Like `of_compile`, for the linker."""
    trace = f"{WORK}/trace"
    output = sandbox.run([*command, "-Wl,--trace"], stdout=trace)
    lines = Path(sandbox / trace).read_text("utf-8", "surrogateescape").splitlines()
    # An older linker prints `(libm.a)member.o` and `-lm (libm.so)`.
    paths = [match[1] if (match := re.search(r"\((.*/.*?)\)", x)) else x for x in lines]
    files = {path for path in paths if os.path.isfile(sandbox / path)}
    said = (line for line, path in zip(lines, paths, strict=True) if path not in files)
    output += "".join(f"{line}\n" for line in said if not re.match(rf"{WORK}|.*: mode \w+$", line))
    return output, sorted(path for path in files if not path.startswith(WORK) or ".." in path)


def _refuse_undeclared(sandbox: Sandbox, paths: list[str]) -> None:
    """An absolute path, or `../` out of a linked tree, reads a file that is in no cache key."""
    roots = tuple(os.path.realpath(sandbox / at) + "/" for at in ["", *sandbox.mounts])
    folders = {os.path.dirname(path): path for path in paths if path[0] == "/" or ".." in path}
    for folder, path in folders.items():
        if path[0] == "/" or not (os.path.realpath(sandbox / folder) + "/").startswith(roots):
            raise CubinetError(
                f"{sandbox.subject}: reads {path}, which no target declares. Add it to the `hdrs`, "
                "`trees` or `libs` of a cuda_library, and name it by a relative path"
            )
