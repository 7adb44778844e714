"""Finds the build that a command-line argument names."""

from __future__ import annotations

from pathlib import Path

from cubinet.bazel import workspaces
from cubinet.core.errors import CubinetError, InputError
from cubinet.report.history import History, before

HELP = "`last`, `previous`, or a file from `cubinet report --format json`"


def _history() -> History:
    """That of the workspace, or of a nearer folder in which `cubinet wrap` has run."""
    root = workspaces.current()
    for folder in (Path.cwd(), *Path.cwd().parents):
        if folder == root or History(folder).files():
            return History(folder)
    raise InputError(
        f"{Path.cwd()} is not in a Bazel workspace, and `cubinet wrap` has built nothing from "
        "there; go to such a folder, or name a saved build"
    )


def find(name: str) -> Path:
    keyword = name.strip().lower()
    if keyword not in ("last", "previous"):
        if not (path := Path(name).expanduser()).exists() or path.is_dir():
            raise InputError(f"there is no file {name!r}; a build is {HELP}")
        return path
    builds = _history()
    if gap := builds.gap():
        raise CubinetError(f"the last build was not recorded: {gap}")
    if not (files := builds.files()):
        raise CubinetError(
            f"no build of this workspace is recorded in {builds.folder.parent}; build with "
            "`tools/bazel` or `cubinet bazel`, and the same CUBINET_CACHE_DIR"
        )
    return files[0] if keyword == "last" else previous(files[0])


def previous(file: Path) -> Path:
    if older := before(file):
        return older[0]
    raise CubinetError(
        "no earlier build is recorded; pass as --base a file that `cubinet report --format "
        "json` saved of one"
    )
