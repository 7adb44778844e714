"""The files and folders that a compile names, in its words or in its variables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from cubinet.build.tools import operand
from cubinet.wrap.command import Compile, DeclinedError, Named
from cubinet.wrap.disk import Disk
from cubinet.wrap.places import Places

_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


class Paths:
    """`source`, `files` and `folders` are real paths."""

    def __init__(self, job: Compile, disk: Disk) -> None:
        self._job = job
        self._variables = {
            name: [Named("", folder or ".") for folder in job.environment[name].split(os.pathsep)]
            for name in _SEARCH_VARIABLES
            if job.environment.get(name)
        }
        source = Named("", job.source, is_file=True)
        named = [flag for flag in job.flags if isinstance(flag, Named)]
        named += [folder for folders in self._variables.values() for folder in folders]
        self._real = {item: _real(job, item, disk) for item in [*named, source]}
        self.source = self._real[source]
        self.files = [self._real[item] for item in named if item.is_file]
        self.folders = [self._real[item] for item in named if not item.is_file]

    def flags(self, where: Places) -> Iterator[str]:
        """The compile's, with the paths of the sandbox."""
        for flag in self._job.flags:
            if isinstance(flag, str):
                yield flag
            elif re.search(r'[,"$`\\]', path := where.name(self._real[flag])):
                raise DeclinedError(f"names the path {path}, which a compiler would misread")
            else:
                yield from (flag.flag, operand(path))

    def variables(self, where: Places) -> dict[str, str]:
        """Like `flags`."""
        return {
            variable: os.pathsep.join(where.name(self._real[folder]) for folder in listed)
            for variable, listed in self._variables.items()
        }

    def spellings(self, where: Places) -> Iterator[tuple[str, str]]:
        """Folders of the sandbox, each with the path by which the compile names it."""
        for item, real in self._real.items():
            if item.is_file:
                yield where.name(os.path.dirname(real)), os.path.dirname(item.path)
            else:
                yield where.name(real), item.path


def _real(job: Compile, named: Named, disk: Disk) -> str:
    """A file that is a link keeps its place, since quoted includes are looked for there."""
    path = os.path.join(job.folder, named.path)
    folder, name = os.path.split(path) if named.is_file else (path, "")
    real = disk.real(folder)
    if os.path.isdir(real) and not os.path.isdir(folder):
        raise DeclinedError(f"names {named.path}, which goes up from a folder that is absent")
    return os.path.join(real, name) if name else real
