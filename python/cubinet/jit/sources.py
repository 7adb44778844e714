"""Lays out a kernel's sources from its library wheel, as the scan does under Bazel."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from cubinet.build.scanned import Layout, Scanned, content
from cubinet.core import manifest
from cubinet.core.errors import FormatError
from cubinet.core.recipe import Recipe, Unit
from cubinet.jit import shared
from cubinet.loader import files, inventory
from cubinet.loader.catalog import Catalog
from cubinet.loader.search import Search
from cubinet.store.digests import Digests


@dataclass(frozen=True)
class Sources:
    recipe: Recipe
    recipe_file: str
    scanned: list[str]
    """For each unit, the file with its source and the first-party headers that it reaches."""
    files: set[str]
    """Where all of those are installed."""
    mounts: list[dict[str, str]]
    """For each unit, its vendored trees."""
    embeds: dict[str, str]
    archives: dict[str, str]
    libraries: list[str]
    """The installed files of the recipe's shared libraries."""


def lay_out(search: Search, folder: Path, digests: Digests) -> Sources:
    """Fills `folder`, and checks that what will be compiled has the key that was asked for."""
    catalog, kernel = search.catalog, search.request.kernel
    path = Path(catalog.folder, manifest.RECIPES, f"{kernel.kernel}.json")
    try:
        shipped = Recipe.loads(path.read_bytes())
    except OSError as error:
        raise FormatError(f"cannot read {path} ({error.strerror}); reinstall its wheel") from None
    folder.mkdir()
    units, scanned, mounts, installed = [], [], [], set[str]()
    for number, unit in enumerate(shipped.units):
        scanned.append(str(folder / f"{number}.scanned"))
        mounts.append({at: str(folder / "trees" / at) for at in unit.trees})
        layout = _layout(catalog, unit, installed)
        Scanned(layout, layout).write(scanned[-1])
        units.append(replace(unit, **layout.unit_fields()))
    recipe = replace(shipped, units=units)
    if recipe.key != kernel.recipe:
        raise FormatError(
            f"the sources of {kernel.kernel} do not give the key that {catalog.package} lists; "
            "reinstall its wheel, with the version of cubinet that built it"
        )
    for at, digest in sorted({pair for unit in units for pair in unit.trees.items()}):
        root = _vendored(catalog, at, digest, digests)
        # A tree may include its own or a neighbour's files through `..` and that tree's name.
        if not (place := folder / "trees" / at).exists():
            shutil.copytree(root, place, copy_function=os.symlink)
    (folder / "recipe.json").write_text(recipe.dumps())
    embeds, archives = (
        {name: str(files.locate(name, digest, [catalog])) for name, digest in pairs}
        for pairs in (recipe.embeds.items(), recipe.archives)
    )
    libraries = [shared.link(soname, folder, search.host) for soname in recipe.libraries]
    recipe_file = str(folder / "recipe.json")
    return Sources(recipe, recipe_file, scanned, installed, mounts, embeds, archives, libraries)


def _layout(catalog: Catalog, unit: Unit, installed: set[str]) -> Layout:
    for path in [*unit.files, *unit.folders, *unit.links, *filter(None, unit.links.values())]:
        manifest.check_path(path)
    layout = Layout({}, set(unit.folders), unit.links)
    for name, digest in unit.files.items():
        manifest.check_digest(digest)
        file = files.locate(name, digest, [catalog])
        layout.files[name] = content(file.read_bytes())
        installed.add(str(file))
    return layout


def _vendored(catalog: Catalog, mount: str, digest: str, digests: Digests) -> str:
    manifest.check_path(mount)
    manifest.check_digest(digest)
    root = Path(catalog.folder, manifest.TREES, digest)
    if inventory.tree_digest(str(root), digests.of) != digest:
        raise FormatError(f"{root} has changed or missing files; reinstall its wheel")
    return str(root)
