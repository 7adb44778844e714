"""Takes from Bazel's build events the few facts that its execution log lacks."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cubinet import settings
from cubinet.report.spawns import DIGITS

Event = dict[str, Any]


@dataclass
class Events:
    execroot: Path | None = None
    """None if Bazel stopped before it got to build anything."""
    patterns: list[str] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)
    """The files that were asked for and built, with their digests."""


def read(path: Path) -> Events:
    events = Events()
    with path.open("rb") as lines:
        for event in decode(lines, "pattern", "workspace", "namedSet"):
            events.patterns += event["id"].get("pattern", {}).get("pattern", [])
            events.execroot = execroot(event) or events.execroot
            events.outputs |= files(event)
    return events


def decode(lines: Iterable[bytes], *kinds: str) -> Iterator[Event]:
    """Only those of these kinds, since others hold the client's environment and command line."""
    starts = tuple(b'{"id":{"%s":' % kind.encode() for kind in kinds)
    # The last line is partial if Bazel was killed, or is still writing it.
    return (json.loads(line) for line in lines if line.startswith(starts) and line.endswith(b"\n"))


def execroot(event: Event) -> Path | None:
    return Path(event["workspaceInfo"]["localExecRoot"]) if "workspaceInfo" in event else None


def files(event: Event) -> dict[str, str]:
    """The digest of each file of a `namedSet`, by its path below the execroot."""
    return {
        "/".join([*file.get("pathPrefix", []), file["name"]]): file.get("digest", "")[:DIGITS]
        for file in event.get("namedSetOfFiles", {}).get("files", [])
    }


def nameless_file(stack: ExitStack) -> Path:
    """A file for Bazel to write that cannot outlive this process, since logs may hold secrets."""
    settings.cache_dir().mkdir(parents=True, exist_ok=True)
    file = stack.enter_context(tempfile.TemporaryFile(dir=settings.cache_dir()))  # noqa: SIM115
    path = Path("/proc", os.readlink("/proc/self"), "fd", str(file.fileno()))
    # Bazel would fail the build on a file that it cannot open.
    path.write_bytes(b"")
    return path
