"""Repairs the disk cache. Bazel notices a damaged file there, but never writes over one."""

from __future__ import annotations

import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cubinet.core import keys
from cubinet.notice import say
from cubinet.report import events
from cubinet.store import drafts

_COMPLAINT = re.compile(rb"Remote Cache: |Lost inputs no longer available|Expected digest")
_BLOB = re.compile(r"[0-9a-f]{64}")
# Some file systems round times down.
_SLACK_SECONDS = 2


def after_build(caches: Iterable[Path], event_file: Path, started: float) -> None:
    """Checks the files that a build used, if Bazel complained of a cache in its build events."""
    since = started - _SLACK_SECONDS
    with suppress(OSError):
        if not event_file.is_file() or not _complained(event_file):
            return
        execroot = events.read(event_file).execroot
        for cache in caches:
            if damaged := _remove_damaged(cache, since):
                count = f"{len(damaged)} damaged file{'s' * (len(damaged) > 1)}"
                say(f"warning: dropped {count} from {cache}")
                if execroot:
                    _restore(cache, damaged, _files(execroot / "bazel-out", since))


def _complained(event_file: Path) -> bool:
    with event_file.open("rb") as lines:
        return any(map(_COMPLAINT.search, lines))


def _remove_damaged(cache: Path, since: float) -> dict[str, Path]:
    """Checks only the files that this build used, which Bazel marks by setting their times."""
    damaged = {}
    for path in _files(cache / "cas", since):
        with suppress(OSError):
            if _BLOB.fullmatch(path.name) and keys.digest_file(path) != path.name:
                path.unlink()
                damaged[path.name] = path
    return damaged


def _restore(cache: Path, damaged: dict[str, Path], outputs: Iterable[Path]) -> None:
    """Caches the outputs that Bazel rebuilt but did not cache, as damaged files had their names."""
    for output in outputs:
        if blob := damaged.pop(keys.digest_file(output), None):
            # Trimming knows an unfinished file by such a name.
            work = cache / "tmp" / str(uuid.uuid4())
            with suppress(FileNotFoundError), drafts.draft(blob, work) as draft:
                shutil.copyfile(output, draft)
                if keys.digest_file(draft) != blob.name:
                    draft.unlink()


def _files(root: Path, since: float) -> Iterator[Path]:
    for folder, _, names in os.walk(root):
        for path in (Path(folder, name) for name in names):
            with suppress(OSError):
                if not path.is_symlink() and path.is_file() and path.stat().st_ctime >= since:
                    yield path
