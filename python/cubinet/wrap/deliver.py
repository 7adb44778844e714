"""Writes what a compile would have written, with the paths that its command names."""

from __future__ import annotations

import os
import re
import shutil
from functools import cache
from pathlib import Path

from cubinet.build import reads
from cubinet.wrap.batch import Outputs
from cubinet.wrap.command import Compile
from cubinet.wrap.translate import Target

# Where gcc and the vendors' compilers start the path of a diagnostic.
_DIAGNOSED = re.compile(
    r"(^(?:\x1b\[[\d;]*[mK])*|(?:^In file included|^ +) from (?:\x1b\[[\d;]*[mK])*| of )"
    r"([^\s:(\"\x1b][^:(\"\n\x1b]*)(?=[:(]|$)",
    re.MULTILINE,
)


def deliver(job: Compile, target: Target, outputs: Outputs) -> str:
    """Writes the object and the dependency file, and gives the warnings."""
    paths = _Paths(target)
    files = reads.parse(str(outputs["d"]))
    if job.writes_dependencies:
        own = [job.source, *(spelled for file in files for spelled in paths.spellings(file))]
        source, *headers = map(reads.make_word, dict.fromkeys(own))
        made = " ".join(job.dependency_targets or [reads.make_word(job.output)])
        text = " \\\n ".join([f"{made}: {source}", *headers]) + "\n"
        text += "".join(f"{header}:\n" for header in headers if job.phony_headers)
        file = job.dependency_file or os.path.splitext(job.output)[0] + ".d"
        Path(job.folder, file).write_bytes(os.fsencode(text))
    Path(job.folder, job.output).unlink(missing_ok=True)
    shutil.copyfile(outputs["o"], Path(job.folder, job.output))
    if not (warnings := outputs["log"].read_text("utf-8")):
        return ""
    known = set(map(os.path.normpath, files))

    def restored(match: re.Match[str]) -> str:
        is_known = os.path.normpath(match[2]) in known
        return match[1] + (paths.spellings(match[2])[0] if is_known else match[2])

    return _DIAGNOSED.sub(restored, warnings)


class _Paths:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._starts = cache(self._folder_starts)

    def spellings(self, path: str) -> list[str]:
        """Each way in which the command may name a file of the sandbox, the likeliest first.

        To ninja a generated header is another file if its path is spelled otherwise.
        """
        cut = path.rfind("/") + 1
        return [start + path[cut:] for start in self._starts(path[:cut])]

    def _folder_starts(self, start: str) -> list[str]:
        """The spellings of all that comes before a file's name."""
        folders = self._folder_spellings(os.path.dirname(start.removeprefix("./")))
        return [os.path.join(folder, "").removeprefix("./") for folder in folders]

    def _folder_spellings(self, folder: str) -> list[str]:
        for pairs in (self._target.spellings, self._target.real_folders):
            if found := [
                os.path.join(given, rest)
                for name, given in sorted(pairs, key=lambda pair: -len(pair[0]))
                if (rest := _below(folder, name)) is not None
            ]:
                distinct: dict[str, str] = {}
                for spelling in found:
                    distinct.setdefault(os.path.normpath(spelling), spelling)
                return list(distinct.values())
        return [folder]


def _below(folder: str, outer: str) -> str | None:
    if outer == ".":
        return None if folder.startswith(("/", "_cubinet/")) else folder
    return folder[len(outer) + 1 :] if f"{folder}/".startswith(f"{outer}/") else None
