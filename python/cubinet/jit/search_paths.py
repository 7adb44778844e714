"""The installed folders in which a compile looks for headers and libraries."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterable
from glob import escape, glob
from os.path import isfile, realpath

from cubinet import vendors
from cubinet.jit.compiler import Compiler, ask


def headers(compiler: Compiler, flags: Iterable[str]) -> set[str]:
    """Those that are missing too, and none of a locked part."""
    tools = compiler.tools
    folders = _of_toolkit(compiler, vendors.toolkits(tools.toolkit.name).HEADER_FOLDERS)
    for part in tools.headers:
        folders += [f"{part.root}/{at}" for at in part.facts["includes"] if not part.lock]
    if not tools.host.lock:
        answer = _ask_gcc(compiler, flags, "-E", "-v", "-xc++", "/dev/null")
        folders += re.findall(r'^ignoring nonexistent directory "(.*)"$', answer, re.MULTILINE)
        listed = answer.partition("search starts here:")[2].partition("End of search list")[0]
        folders += re.findall(r"^ (/.*)$", listed, re.MULTILINE)
    return {*map(realpath, folders), *_named(flags)}


def libraries(compiler: Compiler, flags: Iterable[str]) -> set[str]:
    """Those that are missing too, and none of a locked part."""
    folders = _of_toolkit(compiler, vendors.toolkits(compiler.tools.toolkit.name).LIBRARY_FOLDERS)
    if not compiler.tools.host.lock:
        answer = _ask_gcc(compiler, flags, "-print-search-dirs")
        for line in re.findall(r"^libraries: =?(.*)$", answer, re.MULTILINE):
            folders += line.split(":")
        path, root = compiler.toolchain.host_path, _ask_gcc(compiler, flags, "-print-sysroot")
        if ld := shutil.which(_ask_gcc(compiler, flags, "-print-prog-name=ld"), path=path):
            script = ask(ld, ["--verbose"], path, check=False)
            for rooted, folder in re.findall(r'SEARCH_DIR\("(=?)(.*?)"\)', script):
                folders.append(root + folder if rooted else folder)
    return {*map(realpath, folders), *_named(flags)}


def _of_toolkit(compiler: Compiler, folders: Iterable[str]) -> list[str]:
    if not (root := compiler.tools.toolkit.root):
        return []
    starts = [root, *glob(f"{escape(root)}/targets/*")]
    return [f"{start}/{folder}" for start in starts for folder in folders]


def _ask_gcc(compiler: Compiler, flags: Iterable[str], *question: str) -> str:
    moves = re.findall(r"(?:^|[ ,=])(--sysroot|-isysroot|-B)[ ,=]?(/[^ ,]*)", " ".join(flags))
    words = [word for move in moves for word in move]
    toolchain = compiler.toolchain
    return ask(toolchain.cxx, [*words, *question], toolchain.host_path)


def _named(flags: Iterable[str]) -> set[str]:
    """Any absolute path in a flag may be a folder to search, in whichever flag's spelling."""
    start = r"""(?:^|[\s,="'])(?:-[A-Za-z]+)?"""
    # A space may end the path or be a part of it.
    patterns = (rf"""{start}(/[^,"'{space}]+)""" for space in ("", r"\s"))
    words = [flag for flag in flags if not re.fullmatch(r"(-D|-f\w+-prefix-map)\S*", flag)]
    paths = {path for pattern in patterns for flag in words for path in re.findall(pattern, flag)}
    return {path.rstrip("/") for path in paths if not isfile(path)} - {""}
