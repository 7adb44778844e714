"""Finds the toolkit, the host compiler and the binding's headers, and names their files."""

from __future__ import annotations

import os
import shutil
from typing import TYPE_CHECKING, NamedTuple

from cubinet import bindings, settings, vendors
from cubinet.core.errors import OWNER, NoCompilerError
from cubinet.graph.values import Toolkit
from cubinet.jit import headers
from cubinet.jit.part import OR_LOCKED, Part, locked, or_locked
from cubinet.loader.host import Host
from cubinet.loader.search import Search

if TYPE_CHECKING:
    from cubinet.vendors.interface import Pipeline

PACKAGE = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))

_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")


class Tools(NamedTuple):
    """A file that a compile reads has a name that holds no installation's path: `host/bin/ld`."""

    toolkit: Part
    """It is named after its vendor."""
    host: Part
    cxx: str
    """The installed host compiler. Empty for the locked one."""
    headers: tuple[Part, ...]

    @classmethod
    def find(cls, own: bindings.Binding | None, host: Host) -> Tools:
        """`own` is the kernel's binding, if it has one."""
        vendor, toolkits = host.vendor, vendors.toolkits(host.vendor)
        if choice := settings.jit_toolkit():
            version = toolkits.locked_version(choice, host.driver)
            toolkit, gcc = locked(vendor, f"{vendor}-{version}"), locked("host", "gcc-13")
            if gcc.facts["machine"] != host.machine:
                raise NoCompilerError(
                    f"No toolchain is locked for {host.machine}; install {host.runtime.TITLE}"
                )
            return cls(toolkit, gcc, "", headers.locked_parts(own, host) if own else ())
        with or_locked():
            toolkit = Part(vendor, toolkits.find(), {})
        cxx = _compiler(toolkit.root)
        prefix = os.path.dirname(os.path.dirname(os.path.realpath(cxx)))
        gcc = Part("host", prefix, {"glibc": host.glibc})
        return cls(toolkit, gcc, cxx, headers.installed_parts(own, host) if own else ())

    @classmethod
    def for_search(cls, search: Search) -> Tools:
        kernel = search.request.kernel
        if kernel.binding not in ("", *bindings.NAMES):
            raise NoCompilerError(f"It has the unknown binding {kernel.binding!r}. Upgrade {OWNER}")
        return cls.find(bindings.of(kernel) if kernel.binding else None, search.host)

    def version(self) -> str:
        """The toolkit's. An installed one is run to tell it."""
        if self.toolkit.lock:
            return str(self.toolkit.facts["version"])
        with or_locked():
            return vendors.toolkits(self.toolkit.name).version(self.toolkit.root)

    def able(self, version: str) -> Toolkit:
        """What the toolkit, whose version is given, compiles for."""
        archs = vendors.toolkits(self.toolkit.name).archs
        with or_locked():
            return Toolkit(version, archs(version, self.toolkit.root))

    @property
    def pipeline(self) -> Pipeline:
        return vendors.pipeline(self.toolkit.name)

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.host, self.toolkit, *self.headers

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
        # A conda prefix has both compilers, and its toolkit is the likelier to be swapped.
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
