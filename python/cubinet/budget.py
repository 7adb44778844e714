"""How much memory and CPU compiles may use: the machine's, or its cgroup's where that is less."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from cubinet import settings

_SELF = Path("/proc/self")


def memory_bytes(process: Path = _SELF) -> int:
    """The lowest memory limit that applies to a process. `process` is its folder in /proc."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for folder in cgroups("memory", process):
        limits += memory_limits(folder)
    return min(limits)


def memory_limits(cgroup: Path) -> list[int]:
    """The memory limits, in bytes, that one cgroup sets."""
    names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    return [limit for name in names for limit in numbers(cgroup / name)]


def cpus(process: Path = _SELF) -> int:
    """How many compiles may run at once: MAX_JOBS, or else the CPUs that the process can use."""
    if jobs := settings.max_jobs():
        return jobs
    limits = [len(os.sched_getaffinity(0))]
    for folder in cgroups("cpu", process):
        version_1 = numbers(folder / "cpu.cfs_quota_us") + numbers(folder / "cpu.cfs_period_us")
        for share in (numbers(folder / "cpu.max"), version_1):
            if len(share) == 2:
                limits.append(math.ceil(share[0] / share[1]))
    return min(limits)


def cgroups(controller: str, process: Path = _SELF) -> Iterator[Path]:
    """The folders of the process's cgroup and of its visible ancestors, innermost first."""
    paths = {}
    for line in _read(process / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = Path(path)
    for line in _read(process / "mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        kind, *_, options = filesystem.split(" ")
        if kind in paths and (kind == "cgroup2" or controller in options.split(",")):
            root, point = (Path(_unescape(word)) for word in mount.split(" ")[3:5])
            # In a container, the cgroup's path may lie outside the mount. The mount itself is then
            # the container's cgroup.
            inside = paths[kind].is_relative_to(root) and ".." not in paths[kind].parts
            below = paths[kind].relative_to(root) if inside else Path()
            yield from (point / folder for folder in (below, *below.parents))


def numbers(path: Path) -> list[int]:
    """The numbers in a cgroup's file. Its words for "no limit", `max` and `-1`, give none."""
    return [int(word) for word in _read(path).split() if word.isdecimal()]


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def _unescape(word: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), word)
