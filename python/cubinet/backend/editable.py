"""Keeps the kernels of an editable install in step with their sources.

Each build lies in a folder that is named by the content of its inputs, so it is never stale.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from cubinet import settings
from cubinet.backend import inputs, members
from cubinet.backend.target import Target
from cubinet.bazel import rules
from cubinet.core import keys
from cubinet.core.errors import CubinetError, FormatError, JitDisabledError
from cubinet.notice import say
from cubinet.store import drafts
from cubinet.store.digests import Digests
from cubinet.store.entries import Store
from cubinet.store.shelf import Shelf

FORMAT = 1

_KEPT_BUILDS = 3
_MOST_ROUNDS = 12


def hook(target: Target) -> bytes:
    """The module through which the loader reaches `current`."""
    return (
        "from cubinet.backend.editable import current\n\n"
        f"ROOT = {target.root!r}\n\n\n"
        f"def folder():\n    return current({FORMAT}, ROOT, {target.label!r}, {target.flags!r})\n"
    ).encode()


def current(format: int, *fields: Any) -> str:
    """The built package of a library's present sources."""
    if format != FORMAT:
        raise FormatError("another cubinet made this editable install; run `pip install -e` again")
    target = Target(*fields)._replace(quiet=True)

    def announce() -> None:
        if settings.jit_disabled():
            raise JitDisabledError(
                f"the kernels in {target.root} have changed or their build was pruned, and "
                "CUBINET_DISABLE_JIT forbids a compile; unset it, or run `pip install -e` again"
            )
        say(f"rebuilding the kernels in {target.root}")

    return str(_find(target) or build(target, announce))


def build(target: Target, before_compiling: Callable[[], None] = lambda: None) -> Path:
    """Builds the package, unless another process gets there first."""
    from filelock import FileLock

    home = _home(target)
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        # If a source is saved during a build, the result is dropped and the loop goes on.
        for _ in range(_MOST_ROUNDS):
            if folder := _find(target):
                break
            if (sources := _known_sources(target)) is None:
                _list_sources(target, home)
            else:
                before_compiling()
                _compile(target, home, sources)
        else:
            raise CubinetError(
                f"the sources in {target.root} change during every build; load the kernels when "
                "nothing is writing to them"
            )
        builds = sorted(home.glob("build-*"), key=os.path.getmtime, reverse=True)
        for old in builds[_KEPT_BUILDS:]:
            if old != folder.parent:
                drafts.remove(old)
    return folder


def _list_sources(target: Target, home: Path) -> None:
    before = inputs.visible(target.root)
    defined = _contents(inputs.build_files(target.root, before))
    patterns = inputs.glob_patterns(list(defined))
    sources = inputs.of_kernels(target)
    layout = _layout(target.root, before, defined, sources, patterns)
    record = {"layout": layout, "patterns": patterns, "sources": sources}
    with drafts.draft(home / "sources.json", home / "work") as draft:
        draft.write_text(json.dumps(record))


def _compile(target: Target, home: Path, sources: list[str]) -> None:
    folder = _folder(target, sources)
    with target.wheels() as wheels:
        if _known_sources(target) == sources and _folder(target, sources) == folder:
            with drafts.draft(folder, home / "work", replace=True) as draft:
                drafts.write(draft, members.merged(wheels))


def _find(target: Target) -> Path | None:
    if (sources := _known_sources(target)) is None:
        return None
    return next((found.parent for found in _folder(target, sources).glob("*/_cubinet")), None)


def _known_sources(target: Target) -> list[str] | None:
    """The sources that Bazel last listed, or None if a change may have outdated that list."""
    with suppress(FileNotFoundError, KeyError, ValueError):
        record = json.loads((_home(target) / "sources.json").read_bytes())
        sources: list[str] = record["sources"]
        files = inputs.visible(target.root)
        defined = _contents(inputs.build_files(target.root, files))
        if record["layout"] == _layout(target.root, files, defined, sources, record["patterns"]):
            return sources
    return None


def _layout(
    root: str, files: list[str], defined: dict[str, str], sources: list[str], patterns: list[str]
) -> str:
    """A digest of the build files, and of the names of all files that could become sources."""
    kinds = tuple(filter(None, {os.path.splitext(path)[1] for path in sources}))
    matches = re.compile("|".join([*patterns, "(?!)"]), re.DOTALL).search
    candidates = [file for file in files if file.endswith(kinds) or matches(file, len(root))]
    return keys.digest_value([defined, candidates, inputs.beside(sources, files)])


def _folder(target: Target, sources: list[str]) -> Path:
    defining = inputs.build_files(target.root, inputs.visible(target.root))
    contents = _contents([*defining, *inputs.expand(sources)])
    return _home(target) / f"build-{keys.digest_value([rules.digest(), contents])[:32]}"


def _contents(files: list[str]) -> dict[str, str]:
    digests = Digests(Store())
    contents = {file: digests.of(file) for file in files}
    digests.save()
    return contents


def _home(target: Target) -> Path:
    """The folder with all builds of one editable install."""
    name = keys.digest_value([FORMAT, target.root, target.label, target.flags])
    return Shelf("editable").use(name[:32])
