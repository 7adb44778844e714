"""The compilers, as a step's `toolchain` argument describes them."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Toolchain:
    """Each path is absolute, or lies below one of the mirror's mounts."""

    nvcc: str
    cxx: str
    nm: str
    version: str
    """The toolkit's, as `13.0`."""
    host_path: str = ""
    """The PATH that a host compiler needs. Empty for a hermetic toolchain."""

    @property
    def hermetic(self) -> bool:
        return not self.host_path

    @property
    def objcopy(self) -> str:
        """It lies beside nm, with the same prefix."""
        return "objcopy".join(self.nm.rsplit("nm", 1))

    @property
    def cxx_flags(self) -> list[str]:
        # gcc otherwise resolves links, and the checkout's path reaches the objects.
        relative = ["-no-canonical-prefixes", "-fno-canonical-system-headers"]
        return ["-fPIC", *(relative if self.hermetic else [])]
