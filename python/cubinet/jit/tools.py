"""Finds the toolkit, the host compiler and the binding's headers, without running any."""

from __future__ import annotations

import os
import shutil
import sys
from typing import NamedTuple

from cubinet import settings
from cubinet.core.errors import NoCompilerError
from cubinet.jit import headers
from cubinet.jit.part import OR_LOCKED, Part, locked
from cubinet.loader.host import Host
from cubinet.loader.search import Search

PACKAGE = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))

_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")


class Tools(NamedTuple):
    """A file that a compile reads has a name that holds no installation's path: `cuda/bin/nvcc`."""

    cuda: Part
    host: Part
    cxx: str
    """The installed host compiler. Empty for the locked one."""
    headers: tuple[Part, ...]

    @classmethod
    def find(cls, binding: str, host: Host, aten: bool = False) -> Tools:
        if version := settings.jit_toolkit():
            if version == "locked":
                version = "12.8" if host.driver and host.driver < (13, 0) else "13.0"
            cuda, gcc = locked("cuda", f"cuda-{version}"), locked("host", "gcc-13")
            if gcc.facts["machine"] != host.machine:
                raise NoCompilerError(f"No toolchain is locked for {host.machine}; install CUDA")
            return cls(cuda, gcc, "", headers.locked_parts(binding, host, aten))
        root = _toolkit()
        cxx = _compiler(root)
        prefix = os.path.dirname(os.path.dirname(os.path.realpath(cxx)))
        cuda, gcc = Part("cuda", root, {}), Part("host", prefix, {"glibc": host.glibc})
        return cls(cuda, gcc, cxx, headers.installed_parts(binding, host, aten))

    @classmethod
    def for_search(cls, search: Search) -> Tools:
        kernel = search.request.kernel
        return cls.find(kernel.binding, search.host, kernel.aten)

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.host, self.cuda, *self.headers

    @property
    def locks(self) -> dict[str, str]:
        """What stands for all the files of each locked part."""
        return {part.name: part.lock_digest for part in self.parts if part.lock}

    @property
    def roots(self) -> dict[str, str]:
        return {part.name: part.root for part in self.parts if not part.lock} | {"cubinet": PACKAGE}

    def name_of(self, path: str) -> str:
        """A file's name. One that lies in no part, such as a system header, keeps its path."""
        inside = [(root, at) for at, root in self.roots.items() if path.startswith(f"{root}/")]
        # A conda prefix is both `host` and `cuda`, and its toolkit is the likelier to be swapped.
        root, at = max(reversed(inside), key=lambda pair: len(pair[0]), default=("", ""))
        return at + path.removeprefix(root)

    def paths(self, names: list[str]) -> list[str]:
        """Where the files of these names lie here. The path of one that is absent may be empty."""
        roots = self.roots | {"": ""}
        paths = []
        for name in names:
            at, _, rest = name.partition("/")
            if at in roots:
                paths.append(f"{roots[at]}/{rest}")
            elif at == "PATH":
                paths.append(shutil.which(rest, path=host_path(self.cxx)) or "")
            else:
                paths.append(self.cxx if name == "cxx" else "")
        return paths


def host_path(cxx: str) -> str:
    """The PATH on which an installed host compiler finds its assembler and linker."""
    return os.pathsep.join([os.path.dirname(cxx), *filter(os.path.isabs, os.get_exec_path())])


def _toolkit() -> str:
    if home := settings.cuda_home():
        homes, tried = [os.path.expanduser(home)], f"{home}, which CUDA_HOME or CUDA_PATH names"
    else:
        on_path = [os.path.join(folder, os.pardir) for folder in os.get_exec_path() if folder]
        wheels = [os.path.join(site, "nvidia", "cu13") for site in sys.path if site]
        homes, tried = [*on_path, "/usr/local/cuda", *wheels], "PATH, /usr/local/cuda or a wheel"
    for nvcc in filter(os.path.isfile, (os.path.join(home, "bin", "nvcc") for home in homes)):
        folder = os.path.dirname(os.path.realpath(nvcc))
        # A script or launcher named nvcc has no toolkit around it.
        if os.path.exists(os.path.join(folder, "nvcc.profile")):
            return os.path.dirname(folder)
    raise NoCompilerError(f"There is no nvcc in {tried}. Set CUDA_HOME to a toolkit{OR_LOCKED}")


def _compiler(toolkit: str) -> str:
    folders = os.get_exec_path()
    if chosen := settings.host_compiler():
        names = [chosen, *(word for word in chosen.split() if word[0] != "-")]
        problem = f"CUDAHOSTCXX or CXX is {chosen!r}, which is no program. Set it to a g++"
    else:
        conda = os.path.join(toolkit, "bin", f"{os.uname().machine}-conda-linux-gnu-g++")
        names, problem = [conda, "g++", "c++"], "There is no g++ on PATH. Install one, set CXX"
    for name in names:
        for folder in folders:
            path = shutil.which(os.path.expanduser(name), path=folder or os.curdir)
            if path and os.path.basename(os.path.realpath(path)) not in _LAUNCHERS:
                return os.path.abspath(path)
    raise NoCompilerError(problem + OR_LOCKED)
