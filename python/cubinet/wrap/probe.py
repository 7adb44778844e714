"""Asks the compilers what a command's flags mean, so that no spelling escapes notice."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from cubinet import vendors
from cubinet.build import commands, sandbox
from cubinet.build.scan import search
from cubinet.build.scan.reach import Search
from cubinet.build.toolchain import Toolchain
from cubinet.wrap import compilers
from cubinet.wrap.command import Compile, DeclinedError

SUBJECT = "the command"
# Takes the place of every path that was recognized. Any other that the compiler gets was not.
_KNOWN = "_cubinet/known"
_PLAIN_DEFINE = re.compile(r"-D(\w+)(?:=([\w.+-]*))?")
_UNCACHEABLE = re.compile(
    r"-E|-S|-fsyntax-only|--?coverage|-gsplit-dwarf|--?save-temps.*|-fstack-usage|-aux-info"
    r"|-f(profile-(?!update|values)|auto-profile|branch-prob|test-cov|dump-|callgraph|modules).*"
    r"|-f(save-optimization-record|opt-info.*=|deps-).*|-v|-H|-###|-time|-ftime-report|-dump.*"
)


class Mount(NamedTuple):
    """A folder that a sandbox links to."""

    name: str
    links: dict[str, str]
    """The real path behind each of its entries. That of the whole folder has the empty name."""


class Toolkit(NamedTuple):
    home: str
    version: str
    archs: list[str]
    mount: Mount
    header_folders: dict[str, str]
    """The name in the sandbox of each real folder of headers."""


class Found(NamedTuple):
    gencodes: dict[str, str]
    """Each with that of its source. None for a source without device code."""
    searched: list[str]
    """The toolkit's folders on the search path."""
    names: list[str]
    """The headers that are included by a flag, or by the compiler itself."""
    defines: list[str]


def toolchain(job: Compile, host: compilers.Host, toolkit: Toolkit | None) -> dict[str, Any]:
    """The fields of a `Toolchain`."""
    fields = {"cxx": host.cxx, "nm": host.nm, "host_path": host.path}
    if not toolkit:
        return fields | {"compiler": "", "version": "", "archs": []}
    compiler = f"{toolkit.mount.name}/{vendors.pipeline(job.vendor).COMPILER}"
    return fields | {"compiler": compiler, "version": toolkit.version, "archs": toolkit.archs}


class Prober:
    def __init__(self) -> None:
        self._toolkit = cache(lambda vendor, program: vendors.wrapping(vendor).toolkit(program))
        self._found: dict[str, Found] = {}

    def toolkit(self, job: Compile) -> Toolkit | None:
        if not job.vendor:
            return None
        return self._toolkit(job.vendor, os.path.realpath(compilers.find(job.program, job)))

    def ask(self, job: Compile, host: compilers.Host, toolkit: Toolkit | None) -> Found:
        """Sources often differ in plain macros alone, and then share an answer."""
        words, defines = [], []
        for flag, is_own in job.flags_and_owners():
            if not isinstance(flag, str):
                words += [flag.flag, _KNOWN]
            elif is_own and (plain := _PLAIN_DEFINE.fullmatch(flag)):
                defines.append(f"define {plain[1]} {'1' if plain[2] is None else plain[2]}")
            else:
                words.append(flag)
        source = "source" + os.path.splitext(job.source)[1]
        key = repr((host.cxx, toolkit and toolkit.home, words, job.gencode_flags, job.language))
        if key + source not in self._found:
            self._found[key + source] = _ask(job, host, toolkit, words, source)
        found = self._found[key + source]
        return found._replace(defines=[*found.defines, *defines])


def _ask(
    job: Compile, host: compilers.Host, toolkit: Toolkit | None, words: list[str], source: str
) -> Found:
    mounts = {toolkit.mount.name: toolkit.home} if toolkit else {}
    where, gencodes = Search([], ["stdc-predef.h"]), dict[str, str]()
    with sandbox.enter(mounts, SUBJECT, host.path) as folder:
        folder.write(source, "")
        if toolkit:
            vendor = vendors.wrapping(job.vendor)
            # It is called hermetic so that its commands are checked as those of the rules are.
            tools = replace(Toolchain(**toolchain(job, host, toolkit)), host_path="")
            reader, gencodes = vendor.plan(folder, tools, job, [*words, source])
            where.names.extend(vendor.IMPLICIT_HEADERS)
        else:
            reader = [host.cxx, *words, "-c", source]
            commands.check(reader, SUBJECT)
        for word in commands.words(reader):
            if _UNCACHEABLE.fullmatch(word) and not (toolkit and word == "-E"):
                raise DeclinedError(f"has the flag {word}")
            if gencodes and word.startswith("-flto"):
                raise DeclinedError(f"has the flag {word} for a source with device code")
        search.add(where, folder, reader)
    searched = []
    for at in map(os.path.normpath, where.folders):
        if toolkit and at.startswith(f"{toolkit.mount.name}/"):
            searched.append(toolkit.home + at.removeprefix(toolkit.mount.name))
        elif at != _KNOWN:
            raise DeclinedError(f"names the folder {at} by a flag that is handed on or rare")
    names = [name for name in where.names if name != _KNOWN]
    return Found(gencodes, searched, names, where.defines)
