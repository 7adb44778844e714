"""A folder that compiles read: one that the user installed, or one of cubinet's locks."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from cubinet import child, settings
from cubinet.core.errors import CubinetError, InputError, NoCompilerError, program

OR_LOCKED = ", or set CUBINET_JIT_TOOLKIT=locked to download a pinned toolchain"


@contextmanager
def or_locked() -> Iterator[None]:
    """Adds that remedy to what is wrong with an installed toolkit."""
    try:
        yield
    except InputError:
        raise
    except CubinetError as error:
        raise NoCompilerError(f"{error}{OR_LOCKED}") from None


class Part(NamedTuple):
    name: str
    """The steps see it at `_cubinet/<name>`."""
    root: str
    """Empty for a locked part, which need not be installed until something is compiled."""
    facts: dict[str, Any]
    """As in a lock: `includes`, `requires`, `glibc` and so on."""
    lock: str = ""
    lock_digest: str = ""

    @property
    def mount(self) -> str:
        return f"_cubinet/{self.name}"


def locked(name: str, lock_name: str) -> Part:
    from cubinet.provision.lockfile import Lock, builtin_locks

    if not (path := builtin_locks().get(lock_name)):
        others = ", ".join(other for other in builtin_locks() if other.startswith(f"{name}-"))
        raise NoCompilerError(
            f"cubinet has no lock {lock_name}, only {others}. Change or unset CUBINET_JIT_TOOLKIT"
        )
    lock = Lock.read(path)
    return Part(name, "", lock.facts, str(path), lock.digest)


def install(part: Part) -> str:
    """The part's folder."""
    if not part.lock:
        return part.root
    import subprocess
    import tempfile
    from pathlib import Path

    from cubinet.provision import parts

    folder = parts.location(Path(part.lock))
    if not folder.exists():
        if settings.offline():
            raise NoCompilerError(
                f"CUBINET_OFFLINE is set, and {folder} is not installed. Run "
                f"`{program()} prebuild` once with a network"
            )
        # The installer changes sys.path and runs an event loop, and a server has its own.
        with tempfile.TemporaryDirectory() as scratch:
            link = os.path.join(scratch, "part")
            if subprocess.call([*child.command("provision"), part.lock, link]):
                raise NoCompilerError(f"{folder} could not be installed; the cause is shown above")
    return str(folder)
