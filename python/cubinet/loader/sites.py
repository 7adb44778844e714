"""Finds installed libraries and providers without importing them.

This reads `.dist-info` folders itself: importing `importlib.metadata` alone takes longer than a
whole first load, and it then parses the metadata of every installed distribution.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator

from cubinet import settings
from cubinet.core import manifest
from cubinet.core.errors import InputError


def runfiles(package: str = "") -> str | None:
    """The folder in which Bazel unpacked a library's wheels. Without `package`, its parent."""
    # The copy in a standalone library serves the wheels that it came with.
    if not (settings.has_runfiles() and __name__.startswith("cubinet.loader.")):
        return None
    from runfiles import Runfiles

    folder = None
    if found := Runfiles.Create():
        name = f"{manifest.RUNFILES}/{package}".rstrip("/")
        # A runfiles manifest lists no parent folders.
        folder = found.Rlocation(name, source_repo="") or os.path.join(
            found.EnvVars()["RUNFILES_DIR"] or os.devnull, name
        )
    return os.path.abspath(folder) if folder and os.path.isdir(folder) else None


def library_folder(package: str) -> str:
    """The folder of a library's package: in runfiles, or else the one that Python imports.

    For an editable install it is the build of the present sources, made now if need be.
    """
    if not all(part.isidentifier() for part in package.split(".")):
        raise InputError(f"{package!r} is not a package name; give the name that you import")
    if root := runfiles(package):
        return os.path.join(root, *package.split("."))
    folders = getattr(sys.modules.get(package), "__path__", None)
    if folders is None:
        from importlib.util import find_spec

        try:
            spec = find_spec(package)
        except (ImportError, ValueError):
            spec = None
        folders = spec.submodule_search_locations if spec else None
    if not folders:
        known = ", ".join(libraries()) or "none"
        raise InputError(
            f"the library {package} is not installed; install its wheel (installed: {known})"
        )
    for folder in folders:
        if os.path.exists(os.path.join(folder, manifest.INDEX)):
            return os.path.abspath(folder)
    if built := _editable_build(package, folders):
        return built
    raise InputError(
        f"{next(iter(folders))} has no {manifest.INDEX}, so it is not a built kernel library; "
        "install the wheel that kernel_wheels makes, and keep its sources off sys.path"
    )


def is_editable(package: str) -> bool:
    """Whether `library_folder` has found an editable install, whose folder may change."""
    return manifest.EDITABLE + package in sys.modules


def _editable_build(package: str, folders: Iterable[str]) -> str | None:
    from importlib import import_module, util

    if "." in package or not util.find_spec(manifest.EDITABLE + package):
        return None
    install = import_module(manifest.EDITABLE + package)
    # Python may import the package from another checkout, which must not get these kernels.
    own = any(os.path.realpath(folder).startswith(install.ROOT + os.sep) for folder in folders)
    return install.folder() if own else None


def inner_providers(library: str) -> list[str]:
    """The providers inside a library's own folder, where the wheel that pip builds has them."""
    parent = os.path.join(library, manifest.PROVIDERS)
    return [os.path.join(parent, name) for name in sorted(_names(parent))]


def libraries() -> list[str]:
    """The packages of all installed libraries."""
    names = {name for _, name, _ in _entry_points(sys.path, manifest.LIBRARY_GROUP, "")}
    return sorted(names.union(_names(root) if (root := runfiles()) else ()))


def provider_folders(package: str, roots: Iterable[str]) -> list[str]:
    """A library's providers below `roots`. Their distributions' names begin with its own."""
    points = _entry_points(roots, manifest.PROVIDER_GROUP, _normalized(package))
    folders = (os.path.join(root, *to.split(".")) for root, name, to in points if name == package)
    return list(dict.fromkeys(map(os.path.realpath, folders)))


def version_of(distribution: str) -> str | None:
    """The installed version of a distribution."""
    for _, name in _dist_infos(sys.path, _normalized(distribution) + "-"):
        return name.removesuffix(".dist-info").partition("-")[2]
    # Not installed from a wheel, as when torch is built in its own checkout.
    from importlib import metadata

    return next((found.version for found in metadata.distributions(name=distribution)), None)


def _normalized(name: str) -> str:
    return name.lower().replace("-", "_").replace(".", "_")


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder or ".")
    except OSError:
        return []


def _dist_infos(roots: Iterable[str], prefix: str) -> Iterator[tuple[str, str]]:
    for root in roots:
        for name in sorted(_names(root)):
            if name.endswith(".dist-info") and name.lower().startswith(prefix):
                yield root, name


def _entry_points(roots: Iterable[str], group: str, prefix: str) -> Iterator[tuple[str, str, str]]:
    """The root, name and value of each entry point of a group."""
    for root, dist_info in _dist_infos(roots, prefix):
        try:
            with open(os.path.join(root, dist_info, "entry_points.txt"), "rb") as file:
                text = file.read().decode(errors="replace")
        except OSError:
            continue
        for line in text.partition(f"[{group}]")[2].partition("\n[")[0].splitlines():
            name, equals, value = line.partition("=")
            if equals:
                yield root, name.strip(), value.strip()
