"""Readies the tools for a compile, and names the files of theirs that its result depends on."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from os.path import isabs, join, realpath
from pathlib import Path

from cubinet import build, settings, vendors
from cubinet.build.arguments import Fields
from cubinet.build.toolchain import Toolchain
from cubinet.core.errors import NoCompilerError
from cubinet.graph.values import Toolkit
from cubinet.jit.part import OR_LOCKED, install
from cubinet.jit.tools import PACKAGE, Tools, host_path
from cubinet.store import entries

# All but the first decide what a record holds, so an older record may lack what they would note.
_OWN = [f"jit/{name}.py" for name in ("graph", "inputs", "lookups", "search_paths")]
_HOST_PROGRAMS = ("cc1", "cc1plus", "collect2", "lto1", "lto-wrapper", "as", "ld", "objcopy")
_HOST_FILES = ("libstdc++.a", "libgcc.a", "crtbeginS.o", "specs", "liblto_plugin.so")


@dataclass(frozen=True)
class Compiler:
    tools: Tools
    toolchain: Toolchain
    folders: dict[str, str]
    """By part."""

    @classmethod
    def ready(cls, tools: Tools) -> Compiler:
        """Installs the locked parts, or asks the installed tools what they are."""
        parts = f"{settings.cache_dir()}/parts"
        if tools.toolkit.lock and entries.forbids_programs(parts):
            problem = entries.NOEXEC.format(parts)
            raise NoCompilerError(f"The locked toolchain cannot run, since {problem}")
        folders = {part.name: install(part) for part in tools.parts}
        compiler = f"{tools.toolkit.mount}/{tools.pipeline.COMPILER}"
        version, archs = tools.able(tools.version())
        if tools.toolkit.lock:
            cxx, nm = (f"{tools.host.mount}/{tools.host.facts[tool]}" for tool in ("cxx", "nm"))
            return cls(tools, Toolchain(compiler, cxx, nm, version, [*archs]), folders)
        path = host_path(tools.cxx)
        if not (nm := shutil.which(_ask(tools.cxx, "-print-prog-name=nm", path), path=path) or ""):
            raise NoCompilerError(f"{tools.cxx} has no nm. Install binutils{OR_LOCKED}")
        return cls(tools, Toolchain(compiler, tools.cxx, nm, version, [*archs], path), folders)

    @property
    def toolkit(self) -> Toolkit:
        return Toolkit(self.toolchain.version, self.toolchain.archs)

    def arguments(self, *, headers: bool = False) -> Fields:
        """What the steps need to know. With `headers`, of the binding too."""
        tools = self.tools
        parts = [tools.toolkit, *([tools.host] if tools.host.lock else [])]
        sdk = tools.headers if headers else ()
        return {
            "toolchain": asdict(self.toolchain),
            "mounts": {part.mount: self.folders[part.name] for part in [*parts, *sdk]},
            "sdk_includes": [
                f"{part.mount}/{folder}".removesuffix("/.")
                for part in sdk
                for folder in part.facts["includes"]
            ],
        }

    def own_files(self) -> list[str]:
        """The names of the files that every compile depends on."""
        names = list(_glob("cubinet", PACKAGE, build.FILES + _OWN))
        if self.tools.toolkit.lock:
            return names
        vendor, root = self.tools.toolkit[:2]
        names += ["cxx", *_glob(vendor, root, vendors.toolkits(vendor).FILES)]
        cxx, path = self.toolchain.cxx, self.toolchain.host_path
        for program in _HOST_PROGRAMS:
            if isabs(found := _ask(cxx, f"-print-prog-name={program}", path)):
                names.append(self.tools.name_of(realpath(found)))
            elif shutil.which(found, path=path):
                names.append(f"PATH/{found}")
        files = (_ask(cxx, f"-print-file-name={name}", path) for name in _HOST_FILES)
        return names + [self.tools.name_of(realpath(file)) for file in filter(isabs, files)]

    def read_files(self, paths: Iterable[str], library: str) -> Iterator[str]:
        """The names of the files among `paths` that neither a lock nor the key covers."""
        mounts = {f"{part.mount}/": part for part in self.tools.parts if not part.lock}
        # An installed gcc reports some system headers with their links resolved.
        shipped = join(realpath(library), "")
        for path in paths:
            if mount := next(filter(path.startswith, mounts), None):
                yield f"{mounts[mount].name}/{path.removeprefix(mount)}"
            elif isabs(path) and not path.startswith(shipped):
                yield self.tools.name_of(path)


def _glob(part: str, root: str, patterns: list[str]) -> Iterator[str]:
    for pattern in patterns:
        yield from (f"{part}/{file.relative_to(root)}" for file in Path(root).glob(pattern))


def _ask(program: str, question: str, path: str) -> str:
    return _run([program, question], path).stdout.strip()


def ask(program: str, words: list[str], path: str, *, check: bool = True) -> str:
    """All that a program prints, to either stream."""
    done = _run([program, *words], path, check)
    return f"{done.stdout}{done.stderr}".strip()


def _run(command: list[str], path: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            env={"PATH": path, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
            check=check,
        )
    except (OSError, subprocess.CalledProcessError) as error:
        cause = (getattr(error, "stderr", "") or str(error)).strip()
        raise NoCompilerError(
            f"{command[0]} does not run ({cause}). Repair it{OR_LOCKED}"
        ) from None
