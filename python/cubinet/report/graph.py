"""A recorded build: its actions, with the digests of what they read and wrote.

Bazel logs only the actions that it had to run or look up. So a record starts from the one before
it in the same output base, and holds the last known state of every action.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

RAN, FAILED, HIT = "ran", "failed", "hit"
FRESH = "up to date"
"""Part of the build, and answered by the output base without a look at any cache."""
ABSENT = "absent"
"""Not part of the build. Kept so that a later miss can be explained."""

_OUTPUT_ROOT = re.compile(r"bazel-out/([^/]+)/[^/]+/")


class Place(NamedTuple):
    """What an action compiles. A field that does not apply is empty."""

    source: str = ""
    variant: str = ""
    gencode: str = ""
    name: str = ""
    """That of its pass: a gencode, `host`, or `host3.12` where each Python has its own."""


class Action(NamedTuple):
    step: str
    label: str
    outcome: str
    runner: str
    start: float
    """In seconds after the build's start. A hit has no time of its own in Bazel's log."""
    seconds: float
    key: str
    """Its key in the cache, or empty where none was asked."""
    cacheable: bool
    arguments: list[str]
    """Each is the name of one of the graph's `values`."""
    inputs: str
    tools: str
    """The names of two of the graph's `sets`. The tools are among the inputs."""
    outputs: dict[str, str]
    records: dict[str, Any]
    """What the step wrote for reports."""
    absent_since: float = 0
    place: Place = Place()


@dataclass
class Graph:
    actions: dict[str, Action] = field(default_factory=dict)
    """By the path of their first output."""
    values: dict[str, dict[str, Any]] = field(default_factory=dict)
    sets: dict[str, tuple[dict[str, str], list[str]]] = field(default_factory=dict)
    """Files with their digests, and further sets. Sets and values are named after their content."""
    links: dict[str, str] = field(default_factory=dict)

    def walk(self, names: Iterable[str], seen: set[str]) -> Iterator[dict[str, str]]:
        """The files of these sets and of those below them, except the sets already `seen`."""
        waiting = list(names)
        while waiting:
            if (name := waiting.pop()) and name not in seen:
                seen.add(name)
                files, below = self.sets[name]
                waiting += below
                yield files

    def files(self, name: str) -> dict[str, str]:
        return {
            path: digest for files in self.walk([name], set()) for path, digest in files.items()
        }

    def producers(self) -> dict[str, str]:
        """The action that wrote each file."""
        return {path: name for name, action in self.actions.items() for path in action.outputs}


@dataclass
class Build:
    graph: Graph
    started: float
    seconds: float
    returncode: int
    command: str
    """Bazel's command and target patterns. Its flags can hold secrets."""
    unknown: int = 0
    """How many outputs were up to date from a build that was not recorded."""

    def members(self) -> Iterator[tuple[str, Action]]:
        return (item for item in self.graph.actions.items() if item[1].outcome != ABSENT)


def short(path: str) -> str:
    """Without the folder of its configuration."""
    match = _OUTPUT_ROOT.match(path)
    return path[match.end() :] if match else path


def configuration(path: str) -> str:
    match = _OUTPUT_ROOT.match(path)
    return match[1] if match else ""


def fingerprint(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()
