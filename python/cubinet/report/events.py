"""Takes from Bazel's build events the few facts that its execution log lacks."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path

from cubinet.report.spawns import DIGITS

# Other events hold the client's environment and command line, and are never decoded.
_WANTED = tuple(b'{"id":{"%s":' % kind for kind in (b"pattern", b"workspace", b"namedSet"))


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
        for line in lines:
            # The last line is partial if Bazel was killed.
            if not (line.startswith(_WANTED) and line.endswith(b"\n")):
                continue
            event = json.loads(line)
            events.patterns += event["id"].get("pattern", {}).get("pattern", [])
            if "workspaceInfo" in event:
                events.execroot = Path(event["workspaceInfo"]["localExecRoot"])
            for file in event.get("namedSetOfFiles", {}).get("files", []):
                name = "/".join([*file.get("pathPrefix", []), file["name"]])
                events.outputs[name] = file.get("digest", "")[:DIGITS]
    return events
