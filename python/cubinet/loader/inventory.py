"""Takes stock of what a library's providers hold."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cubinet.core import keys, manifest
from cubinet.core.errors import FormatError
from cubinet.core.manifest import Artifact, File, Kernel
from cubinet.loader.catalog import Catalog
from cubinet.loader.provider import Provider, damage
from cubinet.loader.reasons import PassedOver


@dataclass(frozen=True)
class Holding:
    """A provider's artifacts. Stale ones were built from other sources than the library's."""

    provider: Provider
    current: list[Artifact]
    stale: list[Artifact]

    @classmethod
    def of(cls, catalog: Catalog, provider: Provider) -> Holding:
        recipes = {kernel.kernel: kernel.recipe for kernel in catalog.index.all(Kernel)}
        files = {file.sha256 for file in catalog.index.all(File)}
        holding = cls(provider, [], [])
        for artifact in provider.listing.all(Artifact):
            key = keys.variant_key(recipes.get(artifact.kernel, ""), artifact.params)
            current = artifact.key == key if artifact.key else artifact.sha256 in files
            (holding.current if current else holding.stale).append(artifact)
        return holding


def holdings(catalog: Catalog) -> tuple[list[Holding], list[PassedOver]]:
    """What each installed provider holds, and the providers whose manifests are refused."""
    found, refused = [], list(catalog.unreadable)
    for provider in catalog.providers:
        try:
            found.append(Holding.of(catalog, provider))
        except FormatError as error:
            refused.append(PassedOver(str(provider), str(error)))
    return found, refused


def check_sources(catalog: Catalog) -> Iterator[tuple[str, str | None]]:
    """Each recipe, source and vendored tree of the library wheel, with what is wrong with it."""
    from cubinet.core.recipe import Recipe

    third_party = {file.sha256 for file in catalog.index.all(File)}
    sources: set[str] = set()
    trees: set[str] = set()
    for kernel in catalog.index.all(Kernel) if catalog.has_sources else ():
        path = os.path.join(catalog.folder, manifest.RECIPES, f"{kernel.kernel}.json")
        try:
            with open(path, "rb") as file:
                recipe = Recipe.loads(file.read())
        except (OSError, FormatError) as error:
            yield path, f"cannot be read ({error})"
            continue
        yield path, None if recipe.key == kernel.recipe else "does not have the key in the index"
        for unit in recipe.units:
            sources.update(unit.files.values())
            trees.update(unit.trees.values())
    for digest in sorted(sources):
        path = os.path.join(catalog.folder, manifest.SOURCES, digest)
        if digest not in third_party or os.path.exists(path):
            yield path, damage(path, digest)
    for digest in sorted(trees):
        path = os.path.join(catalog.folder, manifest.TREES, digest)
        yield path, None if tree_digest(path) == digest else "has changed or missing files"


def tree_digest(root: str, digest_file: Callable[[str], str] = keys.digest_file) -> str:
    """An installed tree's digest. pip compiles any Python file in it, which does not count."""
    files = keys.digest_tree(root, digest_file)
    return keys.digest_value({n: d for n, d in files.items() if "__pycache__/" not in n})
