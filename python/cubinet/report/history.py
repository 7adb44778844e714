"""The recent builds of each workspace, and the file that holds one build."""

from __future__ import annotations

import gzip
import json
import os
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cubinet import settings
from cubinet.core.errors import CubinetError, FormatError, InputError
from cubinet.core.values import DAY
from cubinet.report import format_1
from cubinet.report.graph import Action, Build, Graph, Place, fingerprint
from cubinet.store import drafts, inventory, prune
from cubinet.store.shelf import Shelf

FORMAT = 2
KEPT_BUILDS = 20
_IDLE_SECONDS = 30 * DAY
_LARGEST = 2 << 30


class History:
    """Each build is one file, named by the time at which it ended and by its output base."""

    def __init__(self, workspace: Path) -> None:
        self.folder = _root() / _tag(workspace)

    def files(self, execroot: Path | None = None) -> list[Path]:
        """Newest first."""
        pattern = f"*-{_tag(execroot) if execroot else '*'}.json.gz"
        return sorted(self.folder.glob(pattern), reverse=True)

    def last_graph(self, execroot: Path | None) -> Graph:
        """An empty one if no build can be read."""
        with suppress(IndexError, FileNotFoundError, CubinetError):
            return load(self.files(execroot)[0]).graph
        return Graph()

    def gap(self) -> str:
        """Why the last build was not recorded, or nothing if it was."""
        file = self.folder / "gap"
        return file.read_text("utf-8") if file.exists() else ""

    def mark_gap(self, reason: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "gap").write_text(reason, "utf-8")

    def add(self, build: Build, execroot: Path | None) -> None:
        """`execroot` is None for a build that failed before Bazel named its output base."""
        text = json.dumps(encode(build), separators=(",", ":"), check_circular=False).encode()
        name = f"{time.time_ns():020}-{_tag(execroot) if execroot else 'none'}.json.gz"
        shelf = Shelf("builds")
        with drafts.draft(shelf.use(self.folder.name) / name, shelf.work()) as draft:
            draft.write_bytes(gzip.compress(text, compresslevel=1))
        for file in [self.folder / "gap", *self.files()[KEPT_BUILDS:]]:
            file.unlink(missing_ok=True)
        prune.prune(inventory.items(settings.cache_dir(), [inventory.BUILDS]), _IDLE_SECONDS)


def before(file: Path) -> list[Path]:
    """Older builds of its workspace, newest first: those of its output base, if there are any."""
    if file.parent.parent != _root():
        return []
    older = sorted((other for other in file.parent.glob("*.json.gz") if other < file), reverse=True)
    output_base = file.name.partition("-")[2]
    return [other for other in older if other.name.endswith(output_base)] or older


def encode(build: Build) -> dict[str, Any]:
    return {"format": FORMAT, "record": vars(build) | {"graph": vars(build.graph)}}


def load(path: Path) -> Build:
    """Reads a stored build, or one that `cubinet report --format json` saved."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            text = file.read(_LARGEST + 1)
        if len(text) > _LARGEST:
            raise InputError(f"{path} is larger than a build may be, {_LARGEST >> 30} GiB")
        fields = json.loads(text)
        if fields["format"] not in (1, FORMAT):
            raise FormatError(
                f"{path} has format {fields['format']}, not {FORMAT}; save it again with this "
                "version of cubinet"
            )
        graph = Graph(**fields["record"].pop("graph"))
        read = format_1.action if fields["format"] == 1 else _action
        graph.actions = {name: read(name, row) for name, row in graph.actions.items()}
        return Build(graph, **fields["record"])
    except InputError:
        raise
    except (
        *(ValueError, LookupError, TypeError, AttributeError, RecursionError),
        *(EOFError, gzip.BadGzipFile, zlib.error),
    ):
        raise InputError(
            f"{path} is not a whole recorded build; save one with `cubinet report --format json`"
        ) from None


def _action(_: str, row: Sequence[Any]) -> Action:
    return Action(*row[:-1], Place(*row[-1]))  # type: ignore[call-arg]


def _root() -> Path:
    return Shelf("builds").folder


def _tag(folder: Path) -> str:
    return fingerprint(os.fsencode(folder.resolve()))
