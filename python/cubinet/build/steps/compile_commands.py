"""What `bazel run` starts for a `compile_commands` target."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path

from cubinet.core.errors import InputError


@dataclass(frozen=True)
class Arguments:
    listing: str
    """The file that lists the folders in which each source is described."""
    paths: list[str]
    """What the user typed."""


def run(arguments: Arguments) -> None:
    if arguments.paths:
        raise InputError(f"this target takes no argument; remove {arguments.paths[0]}")
    workspace, listing = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"]), Path(arguments.listing)
    # The current folder is the target's runfiles, which lie below the execution root.
    execroot = Path(os.getcwd().rpartition("/bazel-out/")[0])
    # Bazel replants the execution root's `external` for each build, but not the output base's.
    roots = {"bazel-out": execroot, "external": execroot.parents[1]}

    def place(path: str) -> str:
        root = roots.get(path.partition("/")[0])
        return str((root / path).resolve() if root else workspace / path)

    folders = listing.read_text().splitlines()
    entries = [json.loads((execroot / folder / "entry.json").read_bytes()) for folder in folders]
    # A header that both kinds of source include may hold device code.
    entries.sort(key=lambda entry: not entry["device"])
    commands: dict[str, object] = {}
    for entry in entries:
        words = ["clang++", *(start + (path and place(path)) for start, path in entry["flags"])]
        for file in map(place, [entry["source"], *entry["headers"]]):
            command = {"directory": str(workspace), "file": file, "arguments": [*words, file]}
            commands.setdefault(file, command)
    output = workspace / "compile_commands.json"
    output.write_text(json.dumps(list(commands.values()), indent=1) + "\n")
    print(f"Wrote {output}, with commands for {len(commands)} files")
