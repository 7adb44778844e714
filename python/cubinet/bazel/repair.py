"""Repairs the disk cache. Bazel notices a damaged file there, but never writes over one."""

from __future__ import annotations

import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cubinet.core import keys
from cubinet.report import events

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
                print(f"cubinet: warning: dropped {count} from {cache}", file=sys.stderr)
                if execroot:
                    _restore(cache, damaged, _files(execroot / "bazel-out", since))


def _complained(event_file: Path) -> bool:
    with event_file.open("rb") as lines:
        return any(map(_COMPLAINT.search, lines))


def _remove_damaged(cache: Path, since: float) -> dict[str, Path]:
    """A hit sets a file's time, so the others were of no concern to this build."""
    damaged = {}
    for path in _files(cache / "cas", since):
        with suppress(OSError):
            if _BLOB.fullmatch(path.name) and keys.digest_file(path) != path.name:
                path.unlink()
                damaged[path.name] = path
    return damaged


def _restore(cache: Path, damaged: dict[str, Path], outputs: Iterable[Path]) -> None:
    """Stores what Bazel made again, and left out because a file of that name was there."""
    for output in outputs:
        if blob := damaged.pop(keys.digest_file(output), None):
            # Trimming knows an unfinished file by such a name.
            draft = cache / "tmp" / str(uuid.uuid4())
            draft.parent.mkdir(exist_ok=True)
            shutil.copyfile(output, draft)
            if keys.digest_file(draft) == blob.name:
                draft.replace(blob)
            draft.unlink(missing_ok=True)


def _files(root: Path, since: float) -> Iterator[Path]:
    for folder, _, names in os.walk(root):
        for path in (Path(folder, name) for name in names):
            with suppress(OSError):
                if not path.is_symlink() and path.is_file() and path.stat().st_ctime >= since:
                    yield path
