"""Names what differs between two versions of one action: in its arguments, or in a file."""

from __future__ import annotations

import json
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from cubinet.report.graph import FAILED, Action, Graph

_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".ipp", ".tcc")
_SOURCES = (".cu", ".c", ".cc", ".cpp", ".cxx")


class Cause(NamedTuple):
    kind: str
    subject: str
    change: str


def arguments(graph: Graph, action: Action) -> dict[str, Any]:
    """A scan's `units` accumulate. Of `mounts` only the last stay, but they are inputs too."""
    words = [graph.values[key] for key in action.arguments]
    units = {source: unit for word in words for source, unit in word.get("units", {}).items()}
    return {name: value for word in words for name, value in word.items()} | {"units": units}


def of_arguments(old: dict[str, Any], new: dict[str, Any], action: Action) -> Iterator[Cause]:
    """Covers what a user can set. The other arguments are paths, which follow from the inputs."""
    label, kinds = action.label, {"unit": "flag", "recipe": "flag", "project": "metadata"}
    groups = [(kind, old.get(group), new.get(group)) for group, kind in kinds.items()]
    groups += [("flag", old["units"].get(source), unit) for source, unit in new["units"].items()]
    for kind, was, now in groups:
        if isinstance(was, dict) and isinstance(now, dict):
            for name in sorted(was.keys() & now.keys()):
                if was[name] != now[name]:
                    yield from _of_field(kind, name, was[name], now[name], label)
    if old.get("params") != new.get("params"):
        yield Cause("flag", f"params of {label}", _arrow(old.get("params"), new.get("params")))
    if old.get("arch_list") != new.get("arch_list") and new.get("unit", {}).get("true_arch_list"):
        yield Cause("gencode", "list", "changed, and `true_arch_list` compiles it in")
    if old.get("source_gencode") != new.get("source_gencode"):
        yield Cause("gencode", action.place.gencode, f"is now made from {new['source_gencode']}")
    if old["command"] != new["command"]:
        yield Cause("target", label, "has another command line")
    for name in ("environment", "platform"):
        if old[name] != new[name]:
            yield Cause("setting", name, "changed (its values are not recorded)")


def of_file(path: str, change: str) -> Cause:
    if path.endswith("_steps.zip"):
        return Cause("cubinet", "its own build steps", change)
    kind = "header" if path.endswith(_HEADERS) else "source" if path.endswith(_SOURCES) else "file"
    return Cause(kind, path, change)


def of_folder(path: str, was: dict[str, str], now: dict[str, str]) -> Iterator[Cause]:
    """A part that gives way to another version of itself is one change, not two."""
    part = toolchain_part(path)
    kind, subject = ("toolchain", part) if part else ("vendored tree", path.rstrip("/"))
    others = (now.keys() - was.keys()) if path in was else (was.keys() - now.keys())
    swapped = [
        other
        for other in map(toolchain_part, sorted(p for p in others if p.endswith("/")))
        if part and other.partition("-")[0] == part.partition("-")[0]
    ]
    if path in was and path in now:
        yield Cause(kind, subject, "changed")
    elif path in now:
        yield Cause(kind, subject, f"replaced {swapped[0]}" if swapped else "is new")
    elif not swapped:
        yield Cause(kind, subject, "was dropped")


def of_nothing(old: Action, new: Action) -> Cause:
    """Why an action missed although it did not change."""
    if old.outcome == FAILED or not any(old.outputs.values()):
        return Cause("base build", "failed", "in these too, and failures are not cached")
    if not new.cacheable:
        return Cause("target", new.label, "may not be cached")
    if not old.key or not new.key:
        return Cause("cache", "none", "was in use for one of the two builds")
    if old.key != new.key:
        return Cause("cache", "key", "differs in something that is not recorded")
    return Cause("cache", "entry", "was evicted or never uploaded; its key is the same")


def toolchain_part(path: str) -> str:
    """`cuda-13.0`, from a path or label in its repository."""
    return path.partition("+toolchains+")[2].partition("/")[0]


def of_driver(path: str) -> Cause | None:
    """`path` is an input of the action that packs cubinet's steps."""
    file = path.partition("python/cubinet/")[2]
    return Cause("cubinet", "its own build steps", f"{file} changed") if file else None


def _of_field(kind: str, name: str, was: Any, now: Any, label: str) -> Iterator[Cause]:
    if name == "supports":
        yield Cause(kind, f"archs of {label}", "changed")
    elif not (isinstance(was, list) and isinstance(now, list)):
        yield Cause(kind, f"{name} of {label}", _arrow(was, now))
    elif Counter(was) == Counter(now):
        yield Cause(kind, f"{name} of {label}", "changed order")
    else:
        added, removed = (shlex.join(Counter(a) - Counter(b)) for a, b in [(now, was), (was, now)])
        if added and removed:
            yield Cause(kind, added, f"replaced {removed} in {name}")
        else:
            verb = "was added to" if added else "was removed from"
            yield Cause(kind, added or removed, f"{verb} {name}")


def _arrow(was: Any, now: Any) -> str:
    return f"changed from {json.dumps(was)} to {json.dumps(now)}"
