"""Makes the locks of conda and PyPI packages."""

from __future__ import annotations

import glob
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from cubinet.core.errors import CubinetError, InputError
from cubinet.provision import parts, pypi, sdists, solve
from cubinet.provision.lockfile import Lock

_SPEC = re.compile(r"([A-Za-z0-9][\w.-]*)((?:[ <>=!~][\w <>=!~.,*|+]*)?)", re.ASCII)
# pip writes the path of its Python into scripts, and their digests into these records.
_RECORDS = ["site-packages/bin/*", "site-packages/*.dist-info/RECORD"]
_SUBDIRS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}


@dataclass(frozen=True)
class Package:
    """One whose part has an `include` and a `lib` folder."""

    lock: Lock
    versions: dict[str, str]
    """The version of each package that was asked for."""
    has_headers: bool
    libraries: list[str]
    """The files of `lib`, each named after its soname."""


def name_of(spec: str) -> str:
    """Gives `nccl` for `nccl>=2.28`. It refuses an address, since a lock must hold none."""
    if not (match := _SPEC.fullmatch(spec.strip())):
        raise InputError(
            "write each package as a name with an optional version, such as nccl or nccl==2.28.9. "
            "Mirrors are set in pip's configuration and in CUBINET_CONDA_CHANNEL"
        )
    return match[1].lower()


def from_pypi(specs: list[str], machine: str) -> Package:
    lock = solve.pin(Lock(machine=machine, pypi={spec.strip(): [] for spec in specs}))
    pins = (pin.partition("==") for pin in lock.pypi)
    return _survey(lock, {name: version for name, _, version in pins})


def from_conda(specs: list[str], machine: str) -> Package:
    names = [name_of(spec) for spec in specs]
    lock = solve.pin(Lock(subdir=_SUBDIRS[machine], specs=specs, only=names))
    solved = solve.conda_versions(lock)
    versions = {name: solved[name] for name in names}
    # The BUILD file states the version too, so a later update must not move it.
    return _survey(replace(lock, specs=[f"{n} =={v}" for n, v in versions.items()]), versions)


def of_torch(version: str) -> Lock:
    """The headers of a release, from the wheel that its users install."""
    folder = "site-packages/torch/include/"
    wheel = {f"torch=={version}": list[str]()}
    lock = Lock(machine="x86_64", pypi=wheel, keep=[f"{folder}*"], move={folder: "include/"})
    lock = solve.pin(lock)
    return replace(lock, facts={"torch": min(lock.pypi).partition("==")[2]})


def of_python(specs: list[str]) -> Lock:
    """Packages that a generator imports, with all that they require."""
    pins = pypi.pin_with_dependencies([spec.strip() for spec in specs])
    return Lock(machine="x86_64", pypi=pins, drop=_RECORDS, move={"site-packages/": ""})


def of_sdist(spec: str) -> Lock:
    parts.importable("unearth")
    return Lock(sdist=dict([sdists.pin(spec.strip())]))


def _survey(lock: Lock, versions: dict[str, str]) -> Package:
    label = ", ".join(versions)
    parts.use_installer()
    with tempfile.TemporaryDirectory(prefix="cubinet-") as scratch:
        prefix = parts.unpack(lock, Path(scratch), label)
        paths = sorted(str(f.relative_to(prefix)) for f in prefix.rglob("*") if f.is_file())
        includes = {match[0] for path in paths if (match := re.match(r"(.*?/)??include/", path))}
        libraries = {
            soname: path
            for path in reversed(paths)
            if re.search(r"(?<!/stubs)/lib[^/]*\.so[\d.]*$", path)
            and (soname := _soname(prefix / path))
        }
    if not includes and not libraries:
        raise CubinetError(
            f"{label} has no `include` folder and no shared library. If it only depends on other "
            "packages, name those"
        )
    keep = [f"{glob.escape(folder)}*" for folder in sorted(includes)]
    keep += sorted(map(glob.escape, libraries.values()))
    move = dict.fromkeys(sorted(includes), "include/")
    # The first match wins, and `libx.so` is the start of `libx.so.2`.
    move |= sorted(((path, f"lib/{soname}") for soname, path in libraries.items()), reverse=True)
    return Package(replace(lock, keep=keep, move=move), versions, bool(includes), sorted(libraries))


def _soname(library: Path) -> str | None:
    parts.importable("elf")
    from elftools.common.exceptions import ELFError
    from elftools.elf.dynamic import DynamicSegment
    from elftools.elf.elffile import ELFFile

    with library.open("rb") as file:
        try:
            segments = [s for s in ELFFile(file).iter_segments() if isinstance(s, DynamicSegment)]
        except ELFError:
            # A file that is named like a library may be a linker script.
            return None
        names = [
            vars(tag)["soname"] for segment in segments for tag in segment.iter_tags("DT_SONAME")
        ]
    return next((str(name) for name in names if re.fullmatch(r"\w[\w.+-]*", name)), None)
