"""Links objects into a module that needs no toolkit and shares no names with another."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from cubinet import bindings
from cubinet.bindings.link import Link
from cubinet.build import commands, deflated, embedding, folder, params, reads, sandbox, words
from cubinet.build.sandbox import WORK, Sandbox
from cubinet.build.symbols import Symbols
from cubinet.build.toolchain import Environment
from cubinet.build.tools import Command
from cubinet.core import keys
from cubinet.core.errors import CubinetError
from cubinet.core.recipe import Recipe, Unit

MODULE = f"{WORK}/module.so"
# Past this, 32-bit relocations overflow, and the linker's message does not say why.
_LARGEST_MODULE = 1 << 31


@dataclass(frozen=True)
class Files:
    """What was compiled of a unit. One that is for other gencodes has nothing."""

    object: str = ""
    fatbin: str = ""
    gaps: str = ""
    listing: str = ""
    """For a generated folder, its sources. The other paths then hold a numbered entry for each."""

    def of_each_source(self) -> list[Files]:
        if not self.listing:
            return [self]
        paths = (self.object, self.fatbin, self.gaps)
        numbers = range(len(folder.sources(self.listing)))
        return [Files(*(path and f"{path}/{number}" for path in paths)) for number in numbers]


@dataclass(frozen=True, kw_only=True)
class Arguments(Environment):
    recipe: str
    params: dict[str, keys.Value]
    files: list[Files]
    """In the order of the recipe's units."""
    made_from: dict[str, str]
    """The module's gencodes, each with that of its source."""
    embeds: dict[str, str]
    archives: dict[str, str]
    libraries: list[str]
    library_folders: list[str] = field(default_factory=list)
    output: str
    deflated: str = ""
    """The output that has the module as wheels hold it."""


@dataclass
class Linker:
    arguments: Arguments
    sandbox: Sandbox
    recipe: Recipe
    compiled: list[tuple[Unit, Files]]
    objects: list[str] = field(default_factory=list)
    archives: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    glue: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    """For ld."""
    exports: list[str] = field(default_factory=list)

    def symbols(self, *files: str) -> Symbols:
        nm = [self.arguments.toolchain.nm, "--portability", *files]
        return Symbols.parse(self.sandbox.run(nm) if files else "")

    def bind(self, symbols: Symbols) -> None:
        """Gives the module its entry points, under the name that it will have in a process."""
        recipe, subject = self.recipe, self.sandbox.subject
        binding = bindings.of(recipe)
        archived = self.symbols(*["--extern-only"] * bool(self.archives), *self.archives)
        needed = (symbols | archived).imports(binding)
        link = Link(
            name=keys.namespace(keys.variant_key(recipe.key, self.arguments.params)),
            import_name=recipe.import_name,
            subject=subject,
            binding=recipe.binding,
            hermetic=self.arguments.toolchain.hermetic,
            symbols=[*symbols.defined, *symbols.local],
            needed=tuple(needed),
            empty_library=self._empty_library,
            exports=symbols.entry_points(binding, recipe, subject),
            imports=needed,
        )
        for module in binding.links:
            import_module(module).bind(link)
        asked = (symbols | archived).matching(recipe.exports, subject)
        self.glue += [f'#define CUBINET_NAMESPACE "{link.name}"', *link.glue]
        self.libraries += link.libraries
        self.exports += link.exports + asked
        self.options += link.options
        self.options += [f"--undefined={symbol}" for symbol in asked if symbol in archived.defined]
        self.options += [f"--ignore-unresolved-symbol={symbol}" for symbol in link.imports]

    def inputs(self) -> list[str]:
        """Compiles the glue, and gives all that takes the place of the objects in a command."""
        toolchain = self.arguments.toolchain
        self.sandbox.write(f"{WORK}/glue.cc", "\n".join(self.glue) + "\n")
        glue = ["-std=c++17", "-O1", "-c", f"{WORK}/glue.cc", "-o", f"{WORK}/glue.o"]
        self.sandbox.run([toolchain.cxx, *toolchain.cxx_flags, *glue])
        linkopts = words.split(self.recipe.linkopts)
        if toolchain.hermetic:
            commands.check([toolchain.cxx, *linkopts], self.sandbox.subject)
        return [f"{WORK}/glue.o", *self.objects, *self.libraries, *linkopts]

    def completed(self, command: Command) -> Command:
        """Adds our options to the vendor's command that writes `MODULE`."""
        cxx, *theirs = command
        # Without `local: *`, two variants share their templates' static variables.
        names = "".join(f'"{name}";\n' for name in self.exports)
        script = "{\n" + (f"global:\n{names}" if names else "") + "local: *;\n};\n"
        self.sandbox.write(f"{WORK}/exports", script)
        # The module's references to what it exports must not find another variant's.
        options = [f"--version-script={WORK}/exports", "-Bsymbolic", "--no-undefined"]
        options += ["--gc-sections", "--as-needed", *self.options]
        levels = [word for word in theirs if re.fullmatch(r"-g(gdb|dwarf)?-?\d?", word)]
        if not levels or levels[-1] == "-g0":
            options.append("--strip-all")
        # The shared libstdc++ would need a GLIBCXX past manylinux_2_28. The unwinder stays shared,
        # since exceptions cross into torch; -lgcc comes first for newer helpers.
        runtime = ["-static-libstdc++", "-lgcc", "-ldl", "-lrt", "-pthread"]
        return [cxx, *(f"-Wl,{option}" for option in options), *theirs, *runtime]

    def finish(self, command: Command) -> None:
        """Runs the linker, and writes the outputs."""
        warnings, paths = reads.of_link(self.sandbox, command)
        reads.account_for(self.arguments, self.sandbox, paths)
        if self.exports:
            self.symbols("--dynamic", MODULE).check_visible(self.recipe, self.sandbox.subject)
        sys.stderr.write(warnings)
        self.sandbox.take(MODULE, self.arguments.output)
        if self.arguments.deflated:
            deflated.write(self.arguments.deflated, {"module": self.arguments.output})

    def _empty_library(self, soname: str) -> str:
        toolchain, path = self.arguments.toolchain, f"{WORK}/{soname}"
        empty = ["-shared", "-nostdlib", "-xc++", "/dev/null", f"-Wl,-soname,{soname}", "-o", path]
        self.sandbox.run([toolchain.cxx, *toolchain.cxx_flags, *empty])
        return path


@contextmanager
def enter(arguments: Arguments) -> Iterator[Linker]:
    """A linker that has the embedded files and the libraries, and no object yet."""
    recipe = Recipe.loads(Path(arguments.recipe).read_bytes())
    subject = f"{recipe.units[0].owner} [{f'link {params.describe(arguments.params)}'.strip()}]"
    files = (own for item in arguments.files for own in item.of_each_source())
    compiled = [
        (unit, own if unit.has_device_code else Files(own.object))
        for unit, own in zip(recipe.units, files, strict=True)
        if own.object
    ]
    _check_size(subject, compiled)
    with sandbox.enter(arguments.mounts, subject, arguments.toolchain.host_path) as work:
        linker, libraries = Linker(arguments, work, recipe, compiled), f"{WORK}/libraries"
        for symbol, file in sorted(arguments.embeds.items()):
            path = work.link(f"{WORK}/embeds/{symbol}", file)
            linker.glue.append(embedding.embed(symbol, path, ".rodata"))
        for name, _ in recipe.archives:
            linker.archives.append(work.link(f"{libraries}/{name}", arguments.archives[name]))
        linker.libraries += linker.archives
        for file in arguments.libraries:
            work.link(f"{libraries}/{os.path.basename(file)}", file)
            linker.libraries.append(f"-l:{os.path.basename(file)}")
        linker.libraries += [f"-L{at}" for at in [libraries, *arguments.library_folders]]
        yield linker


def _check_size(subject: str, compiled: list[tuple[Unit, Files]]) -> None:
    sizes = [
        (sum(map(os.path.getsize, filter(None, (files.object, files.fatbin)))), unit.source)
        for unit, files in compiled
    ]
    if sum(size for size, _ in sizes) >= _LARGEST_MODULE:
        largest = ", ".join(f"{name} ({size >> 20} MiB)" for size, name in sorted(sizes)[:-6:-1])
        raise CubinetError(
            f"{subject}: the module would pass 2 GiB. Its largest sources: {largest}. Split the "
            "target, ask for fewer gencodes, or compress the images by a flag in `copts`"
        )
