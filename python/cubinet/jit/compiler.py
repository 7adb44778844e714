"""Readies the tools for a compile, and names the files of theirs that its result depends on."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from os.path import isabs, join, realpath
from pathlib import Path

from cubinet import settings
from cubinet.compile.toolchain import Toolchain
from cubinet.core.action import Arguments
from cubinet.core.errors import InputError, NoCompilerError
from cubinet.core.gencodes import toolkit_targets
from cubinet.jit.part import OR_LOCKED, install
from cubinet.jit.tools import PACKAGE, Tools, host_path
from cubinet.store import entries

_CORE = ("action.py", "folder.py", "gencodes.*", "keys.py", "recipe.py", "scanned.py", "support.py")
# What the steps run or read, apart from the headers that the preprocessor reports.
_DRIVER = [
    *("compile/**/*.py", "compile/glue/*.cc", "jit/graph.py"),
    # These decide what a record holds, so an older record may lack what they would note.
    *(f"jit/{name}.py" for name in ("inputs", "lookups", "search_paths")),
    *(f"core/{name}" for name in _CORE),
]
_TOOLKIT = [
    f"{start}{path}"
    for start in ("", "targets/*/")
    for path in (
        *(f"bin/{name}" for name in ("nvcc", "nvcc.profile", "cudafe++", "ptxas", "fatbinary")),
        *("bin/nvlink", "bin/crt/link.stub", "lib*/libcudadevrt.a"),
        *("nvvm/bin/cicc", "nvvm/libdevice/*", "lib*/libcudart_static.a"),
        *("include/crt/host_runtime.h", "include/fatbinary_section.h"),
    )
]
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
        if tools.cuda.lock and entries.forbids_programs(parts := f"{settings.cache_dir()}/parts"):
            problem = entries.NOEXEC.format(parts)
            raise NoCompilerError(f"The locked toolchain cannot run, since {problem}")
        folders = {part.name: install(part) for part in tools.parts}
        nvcc = f"{tools.cuda.mount}/bin/nvcc"
        if tools.cuda.lock:
            cxx, nm = (f"{tools.host.mount}/{tools.host.facts[tool]}" for tool in ("cxx", "nm"))
            return cls(tools, Toolchain(nvcc, cxx, nm, tools.cuda.facts["version"]), folders)
        path = host_path(tools.cxx)
        if not (nm := shutil.which(_ask(tools.cxx, "-print-prog-name=nm", path), path=path) or ""):
            raise NoCompilerError(f"{tools.cxx} has no nm. Install binutils{OR_LOCKED}")
        return cls(tools, Toolchain(nvcc, tools.cxx, nm, version(tools), path), folders)

    def arguments(self, *, headers: bool = False) -> Arguments:
        """What the steps need to know. With `headers`, of the binding too."""
        tools = self.tools
        parts = [tools.cuda, *([tools.host] if tools.host.lock else [])]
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
        names = list(_glob("cubinet", PACKAGE, _DRIVER))
        if self.tools.cuda.lock:
            return names
        names += ["cxx", *_glob("cuda", self.tools.cuda.root, _TOOLKIT)]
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


def version(tools: Tools) -> str:
    """The toolkit's, as `13.0`."""
    if tools.cuda.lock:
        return str(tools.cuda.facts["version"])
    nvcc = join(tools.cuda.root, "bin", "nvcc")
    if not (release := re.search(r"release (\d+\.\d+)", _ask(nvcc, "--version", ""))):
        raise NoCompilerError(f"{nvcc} does not tell its version. Repair it{OR_LOCKED}")
    try:
        toolkit_targets(release[1])
    except InputError as error:
        raise NoCompilerError(f"{nvcc}: {error}{OR_LOCKED}") from None
    return release[1]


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
