"""Turns an execution log into a graph, leaving out all that may be secret."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from cubinet.report import execlog
from cubinet.report.graph import FAILED, HIT, RAN, Action, Graph, Place, fingerprint

DIGITS = 16
"""Of a file's digest. They tell two versions apart, and verify nothing."""
_OPAQUE = ("command", "environment", "platform")
_BESIDE_PATHS = ("source_gencode", "params", "project", "recipe")
_OWN_WORD = b"--flagfile={"


def read(log: Path, started: float = 0, into: Graph | None = None) -> Graph:
    reader = _Reader(started, into or Graph())
    for kind, number, message in execlog.entries(log):
        getattr(reader, kind)(number, message)
    return reader.graph


class _Reader:
    """Has a method for each kind of entry. An entry refers only to earlier ones."""

    def __init__(self, started: float, graph: Graph) -> None:
        self.graph = graph
        self._started = started
        self._paths: dict[int, str] = {}
        self._files: dict[int, dict[str, str]] = {}
        self._sets: dict[int, str] = {0: ""}
        self._values: dict[bytes, str] = {}

    def file(self, number: int, file: Any) -> None:
        self._paths[number] = path = file.path
        self._files[number] = {path: file.digest.hash[:DIGITS]}

    def link(self, number: int, link: Any) -> None:
        self._paths[number] = link.path
        self._files[number] = {link.path: fingerprint(link.target)}

    def directory(self, number: int, directory: Any) -> None:
        self._paths[number] = path = directory.path
        if path.startswith("bazel-out/"):
            files = {f"{path}/{file.path}": file.digest.hash[:DIGITS] for file in directory.files}
        else:
            # A toolchain or vendored tree has thousands of files, and changes as a whole.
            files = {f"{path}/": fingerprint(directory.SerializeToString())}
        self._files[number] = files

    def runfiles(self, number: int, tree: Any) -> None:
        self._sets[number] = self._sets[tree.set]

    def set(self, number: int, members: Any) -> None:
        files: dict[str, str] = {}
        below = [self._sets[other] for other in members.sets]
        for other in members.files:
            if other in self._sets:
                below.append(self._sets[other])
            else:
                files |= self._files[other]
        self._sets[number] = name = fingerprint(repr((files, below)).encode())
        self.graph.sets[name] = files, below

    def symlink(self, _: int, link: Any) -> None:
        self.graph.links[link.output] = link.input

    def spawn(self, _: int, spawn: Any) -> None:
        if not spawn.outputs:
            return
        outputs: dict[str, str] = {}
        for output in spawn.outputs:
            outputs |= self._files.get(output.id) or {output.missing or self._paths[output.id]: ""}
        first, metrics = spawn.outputs[0], spawn.metrics
        failed = spawn.exit_code or spawn.status
        arguments, place = self._arguments(spawn)
        self.graph.actions[first.missing or self._paths[first.id]] = Action(
            step=spawn.mnemonic,
            label=spawn.label,
            outcome=FAILED if failed else HIT if spawn.cache_hit else RAN,
            runner=spawn.runner,
            start=round(max(_seconds(metrics.start) - self._started, 0), 3),
            seconds=round(_seconds(metrics.execution) or _seconds(metrics.total), 3),
            key=spawn.digest.hash[:DIGITS],
            cacheable=spawn.cacheable,
            arguments=arguments,
            inputs=self._sets[spawn.inputs],
            tools=self._sets[spawn.tools],
            outputs=outputs,
            records={},
            place=place,
        )

    def _arguments(self, spawn: Any) -> tuple[list[str], Place]:
        """Only the JSON of cubinet's own steps is kept. All else is reduced to a digest."""
        words, names, place = list(spawn.arguments), [], Place()
        if ours := b"_steps.zip\0" + _OWN_WORD in b"\0".join(words[3:5]):
            own, *shared = (word for word in words if word.startswith(_OWN_WORD))
            fields = _fields(own)
            place = Place(*fields.get("subject", ()))
            # Paths would be half of the record, and are among the inputs and outputs anyway.
            names = [self._name({name: fields[name] for name in _BESIDE_PATHS if name in fields})]
            names += map(self._value, shared)
        rest = (b"" if ours else b"\0".join(words), b"\0".join(spawn.environment), spawn.platform)
        key = b"\1".join(rest)
        if key not in self._values:
            self._values[key] = self._name(dict(zip(_OPAQUE, map(fingerprint, rest), strict=True)))
        return [*filter(None, names), self._values[key]], place

    def _value(self, word: bytes) -> str:
        if word not in self._values:
            self._values[word] = self._name(_fields(word))
        return self._values[word]

    def _name(self, fields: dict[str, Any]) -> str:
        name = fingerprint(repr(fields).encode()) if fields else ""
        self.graph.values[name] = fields
        return name


def _fields(word: bytes) -> dict[str, Any]:
    return dict(json.loads(word[len(_OWN_WORD) - 1 :].decode(errors="replace")))


def _seconds(time: Any) -> float:
    return float(time.seconds + time.nanos / 1e9)
