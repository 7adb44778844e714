"""Collects all that a result depends on outside its key, in the form of `results.Record.files`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from os.path import isabs, join

from cubinet.build import reads
from cubinet.core import keys
from cubinet.core.recipe import Recipe
from cubinet.jit import folders, search_paths
from cubinet.jit.compiler import Compiler
from cubinet.jit.graph import Step
from cubinet.jit.lookups import Lookups, Watched
from cubinet.jit.sources import Sources
from cubinet.store.digests import Digests

Names = frozenset[str]


class Inputs:
    """For the variants that one compiler makes in one batch."""

    def __init__(self, compiler: Compiler, digests: Digests) -> None:
        self._compiler = compiler
        self._digests = digests
        self._lookups = Lookups()
        self._collected = cache(self._collect)
        self._own = self._digest(compiler.own_files())
        self._header_folders = cache(lambda flags: search_paths.headers(compiler, flags))
        self._library_folders = cache(lambda flags: search_paths.libraries(compiler, flags))

    def of(
        self, sources: Sources, steps: Iterable[Step], library: str
    ) -> tuple[dict[str, str], list[str]]:
        """Also gives the paths of the files that must be older than the compile."""
        compiler, recipe = self._compiler, sources.recipe
        compiled: set[str] = set()
        linked: set[str] = set()
        # All of the library's own, since links and `..` give one file many paths.
        fixed = set(sources.files)
        for step in steps:
            if "reads" in step.arguments:
                paths = reads.parse(step.arguments["reads"])
                is_link = step.arguments["step"] == compiler.tools.pipeline.LINK.step
                (linked if is_link else compiled).update(compiler.read_files(paths, library))
                fixed.update(() if is_link else _fixed(step, paths))
        # The variants of a kernel mostly read the same files.
        return self._collected(
            _flags(recipe), bool(recipe.binding), *map(frozenset, (compiled, linked, fixed))
        )

    def _collect(
        self, flags: tuple[str, ...], links: bool, compiled: Names, linked: Names, fixed: Names
    ) -> tuple[dict[str, str], list[str]]:
        tools = self._compiler.tools
        headers, watched = tools.paths([*compiled]), Watched()
        # With a locked toolchain, most often nothing is installed that a search could find.
        if (starts := self._header_folders(flags)) or headers:
            self._lookups.headers(watched, starts, headers, fixed, flags)
        if links:
            archives = [name for name in self._own if name.endswith((".a", ".o"))]
            libraries = tools.paths([*linked, *archives])
            self._lookups.libraries(watched, self._library_folders(flags), libraries)
        files = self._own | self._digest([*compiled, *linked, *map(tools.name_of, watched.used)])
        paths = [*tools.paths([*files]), *watched.unused]
        for folder, names in watched.absent.items():
            files[tools.name_of(join(folder, ""))] = folders.lacking(names)
        for folder in watched.trees:
            tree = folders.tree(folder)
            files[tools.name_of(join(folder, folders.TREE))] = keys.digest_value(tree)
            paths += [folder + below for below in tree]
        return files, paths

    def _digest(self, names: list[str]) -> dict[str, str]:
        paths = self._compiler.tools.paths(names)
        return dict(zip(names, map(self._digests.of, paths), strict=True))


def _fixed(step: Step, paths: list[str]) -> Iterator[str]:
    """Where the files lie that a step may have read in its sandbox, which is gone by now."""
    yield from filter(isabs, paths)
    for at, folder in step.arguments["mounts"].items():
        yield from (folder + path[len(at) :] for path in paths if path.startswith(f"{at}/"))


def _flags(recipe: Recipe) -> tuple[str, ...]:
    flags = list(recipe.linkopts)
    for unit in recipe.units:
        flags += [*unit.copts, *unit.host_copts, *unit.includes, *unit.system_includes]
        flags += [flag for _, copts in unit.gencode_copts for flag in copts]
        flags += [f"-D{define}" for define in [*unit.defines, *unit.arch_defines]]
    return tuple(flags)
