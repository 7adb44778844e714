"""Turns a compile command into a target whose key has all that the compile reads, and no path."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from cubinet import vendors
from cubinet.build.scanned import Layout, Scanned
from cubinet.core import keys
from cubinet.core.errors import CubinetError
from cubinet.wrap import compilers, places, probe
from cubinet.wrap.command import Compile, DeclinedError, Named
from cubinet.wrap.disk import Disk
from cubinet.wrap.paths import Paths
from cubinet.wrap.probe import Mount
from cubinet.wrap.reach import Reach, Reached

_CLOCK = ("__DATE__", "__TIME__", "__TIMESTAMP__")
_OTHER_VARIABLES = (
    *("COMPILER_PATH", "DEPENDENCIES_OUTPUT", "GCC_COMPARE_DEBUG", "GCC_EXEC_PREFIX"),
    "SUNPRO_DEPENDENCIES",
)
_PREFIX_MAP = re.compile(r"-f(?:file|debug|macro)-prefix-map=(/[^=]*)=.*")


@dataclass(frozen=True)
class Target:
    name: str
    vendor: str
    """Empty if the host compiler alone does it."""
    unit: dict[str, Any]
    gencodes: dict[str, str]
    toolchain: dict[str, Any]
    scanned: Scanned
    programs: dict[str, str]
    """The digests of the host compiler's files."""
    system_headers: dict[str, str]
    """Those of its headers. One that `__has_include` must not find has an empty digest."""
    toolkit: list[Mount]
    trees: list[Mount]
    installed: list[str]
    """The digests of the files that it reaches in those."""
    spellings: list[tuple[str, str]]
    """Folders of the sandbox, each with the path by which the command names it."""
    real_folders: list[tuple[str, str]]
    """The same for the folders that hold everything, each with its real path."""

    @cached_property
    def fingerprint(self) -> str:
        layouts = [layout.unit_fields() for layout in self.scanned]
        return keys.digest_value({name: getattr(self, name) for name in _COMPARED} | {"": layouts})


_COMPARED = [name for name in Target.__annotations__ if name != "scanned"]


def new_disk() -> Disk:
    watched = (word for vendor in vendors.NAMES for word in vendors.wrapping(vendor).WATCHED)
    return Disk([*_CLOCK, *watched])


class Translator:
    """Serves one run of ninja, during which the compilers are taken to stay the same."""

    def __init__(self, disk: Disk) -> None:
        self._disk, self._version = disk, disk.version
        self._host, self._prober = cache(compilers.host), probe.Prober()
        self._reach = cache(lambda folders, in_place: Reach(disk, folders, in_place))

    def target(self, job: Compile) -> Target:
        """It runs the compilers in a new folder below the current one."""
        if self._version != self._disk.version:
            self._version = self._disk.version
            self._reach.cache_clear()
        try:
            return self._target(job)
        except CubinetError as error:
            raise DeclinedError(f"cannot be cached: {_cause(error)}") from None
        except OSError as error:
            raise DeclinedError(f"needs a file that cannot be read: {error.strerror}") from None

    def _target(self, job: Compile) -> Target:
        if unusual := [name for name in _OTHER_VARIABLES if job.environment.get(name)]:
            raise DeclinedError(f"runs with the variable {unusual[0]}")
        toolkit = self._prober.toolkit(job)
        before = [f"{toolkit.home}/bin"] if toolkit else []
        path = os.pathsep.join(os.get_exec_path(job.environment))
        host = self._host(compilers.find(job.host_compiler, job, before), path)
        kept = [flag for flag, own in job.flags_and_owners() if not (own and _is_moot(flag, host))]
        job = replace(job, flags=kept)
        found = self._prober.ask(job, host, toolkit)
        paths = Paths(job, self._disk)
        source, files, folders = paths.source, paths.files, paths.folders

        fixed = dict(toolkit.header_folders) if toolkit else {}
        trees = places.installed_trees(
            (f for f in folders if not places.is_below(f, fixed)), source
        )
        fixed |= trees | {folder: folder for folder in host.folders}
        if places.is_below(source, fixed):
            raise DeclinedError("compiles a source among the compiler's own headers")
        searched = [*folders, *map(self._disk.real, found.searched), *host.folders]
        reach = self._reach(tuple(dict.fromkeys(searched)), tuple(fixed))
        whole = reach.of([source, *files], found.names, found.defines)
        ambient = reach.of(files, found.names, found.defines) if found.gencodes else whole

        ways = whole.ways
        own = [places.project_of(source), os.path.dirname(source), *folders]
        own += map(os.path.dirname, files)
        where = places.Places(fixed, [*own, *sorted({*ways.folders, *ways.links.values()})])
        scanned = Scanned(*(self._layout(each, where, folders) for each in (whole, ambient)))
        self._check(job, whole, scanned.whole, where, found.names)

        name = _label(where.of_output(job.output, job.folder))
        unit: dict[str, Any] = {
            "copts": list(paths.flags(where)),
            "language": job.language,
            "owner": name,
            "source": where.name(source),
            "supports": [],
        }
        if toolkit:
            outside = (p for p in whole.files if not places.is_below(p, toolkit.header_folders))
            mentions = {path: whole.files[path].mentions for path in outside}
            unit |= vendors.wrapping(job.vendor).unit_fields(job, list(whole.files), mentions)
        as_given = {"as_given": True, "variables": paths.variables(where)}
        return Target(
            name,
            job.vendor,
            unit,
            found.gencodes,
            probe.toolchain(job, host, toolkit) | as_given,
            scanned,
            programs={file: self._disk.digest(file) for file in host.files},
            system_headers=self._system_headers(whole, host, where),
            toolkit=[toolkit.mount] if toolkit else [],
            trees=[Mount(name, {"": folder}) for folder, name in trees.items()],
            installed=sorted(text.digest for text in whole.files.values() if not text.content),
            spellings=list(paths.spellings(where)),
            real_folders=[
                *((name, folder) for folder, name in (trees | where.roots).items()),
                *([(toolkit.mount.name, toolkit.home)] if toolkit else []),
            ],
        )

    def _layout(self, reached: Reached, where: places.Places, searched: list[str]) -> Layout:
        layout, ways = Layout(), reached.ways
        copied = {path: text.content for path, text in reached.files.items() if text.content}
        names = {where.name(path): path for path in copied}
        layout.add_files(
            {name: copied[path] for name, path in names.items()},
            lambda name: self._disk.real(names[name]),
        )
        present = filter(self._disk.is_folder, searched)
        layout.folders.update(
            name for name in map(where.name, {*ways.folders, *present}) if _is_copied(name)
        )
        layout.links.update({where.name(at): where.name(to) for at, to in ways.links.items()})
        return layout

    def _check(
        self, job: Compile, reached: Reached, layout: Layout, where: places.Places, names: list[str]
    ) -> None:
        """Declines what the sandbox would do otherwise than the command's own folder."""
        for path, text in reached.files.items():
            if used := text.mentions.intersection(_CLOCK):
                raise DeclinedError(f"reaches {path}, which uses {min(used)}")
        if timed := [word for word in _CLOCK if word in repr(job.flags)]:
            raise DeclinedError(f"has a flag that uses {timed[0]}")
        for name in names:
            entry = self._disk.entry(*os.path.split(os.path.join(job.folder, name)))
            if (entry and not entry.is_folder) or name in layout.files:
                raise DeclinedError(f"has a flag that names the file {name}")
        for folder, name in reached.ways.dead_ends:
            if os.path.normpath(f"{where.name(folder)}/{name}") in layout.files:
                raise DeclinedError(f"looks for {name} where the sandbox would have another file")

    def _system_headers(
        self, reached: Reached, host: compilers.Host, where: places.Places
    ) -> dict[str, str]:
        system = tuple(f"{folder}/" for folder in host.folders)
        absent = (folder + name for folder in system for name in reached.probed if name[0] != "/")
        digests = {path: "" for path in absent if not os.path.isfile(path)}
        own = (item for item in reached.files.items() if item[0].startswith(system))
        return digests | {path: text.digest for path, text in own if where.name(path) == path}


def _is_copied(name: str) -> bool:
    return name.startswith("_cubinet/roots/") or not name.startswith(("/", "_cubinet/"))


def _is_moot(flag: str | Named, host: compilers.Host) -> bool:
    """Whether a flag only hides an absolute path that the compiler will not see."""
    match = isinstance(flag, str) and _PREFIX_MAP.fullmatch(flag)
    return bool(match and not any(folder.startswith(match[1]) for folder in host.folders))


def _label(name: str) -> str:
    plain = re.sub(r"[^\w/.+-]|(?<![^/])\.", "_", name, flags=re.ASCII)
    return plain if plain == name else f"{plain}.{keys.digest_value(name)[:8]}"


def _cause(error: CubinetError) -> str:
    """Without the remedy, which is for the users of the rules."""
    return re.split(r"\. |; |\n", str(error).removeprefix(f"{probe.SUBJECT}: "))[0]
