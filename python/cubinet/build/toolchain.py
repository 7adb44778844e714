"""The compilers and folders that a step works with."""

from __future__ import annotations

from dataclasses import dataclass, field


def objcopy_beside(nm: str) -> str:
    """It has the same prefix."""
    return "objcopy".join(nm.rsplit("nm", 1))


@dataclass(frozen=True)
class Toolchain:
    """Each path is absolute, or lies below one of the sandbox's mounts."""

    compiler: str
    """The vendor's."""
    cxx: str
    nm: str
    version: str
    """The toolkit's, as `13.0`."""
    archs: list[str]
    """What the toolkit compiles for."""
    host_path: str = ""
    """The PATH that a host compiler needs. Empty for a hermetic toolchain."""
    as_given: bool = False
    """Whether a unit's `copts` are the words of a wrapped build, which get no defaults of ours."""
    variables: dict[str, str] = field(default_factory=dict)
    """Those of such a build that the compilers read."""

    @property
    def hermetic(self) -> bool:
        return not self.host_path

    @property
    def objcopy(self) -> str:
        return objcopy_beside(self.nm)

    @property
    def cxx_flags(self) -> list[str]:
        # gcc otherwise resolves links, and the checkout's path reaches the objects.
        relative = ["-no-canonical-prefixes", "-fno-canonical-system-headers"]
        if self.as_given:
            return relative[1:]
        return ["-fPIC", *(relative if self.hermetic else [])]


@dataclass(frozen=True, kw_only=True)
class Environment:
    """The arguments of every step that runs a compiler."""

    toolchain: Toolchain
    mounts: dict[str, str]
    """The folder that appears at each path of the sandbox."""
    sdk_includes: list[str] = field(default_factory=list)
    """The folders of the binding's headers."""
    reads: str = ""
    """For the JIT and wrapped builds, the output that lists the files that the tools read."""
    installed: list[str] = field(default_factory=list)
    """For a wrapped build, the listings that `build.installed` checks."""
