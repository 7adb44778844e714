"""One ninja run, from the library wheel's sources to entries in the store."""

from __future__ import annotations

import logging
import os
import platform
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path

from cubinet.core import keys
from cubinet.core.errors import CompileError, CubinetError, NoCompilerError
from cubinet.core.manifest import Artifact
from cubinet.core.versions import stricter
from cubinet.jit import gencodes, ninja, results, sources
from cubinet.jit.compiler import Compiler
from cubinet.jit.graph import Graph, Step
from cubinet.jit.inputs import Inputs
from cubinet.jit.tools import Tools
from cubinet.loader import fit
from cubinet.loader.search import Found, Search
from cubinet.store.digests import Digests

log = logging.getLogger("cubinet")

Outcome = Found | CubinetError
Progress = Callable[[int, int], object]
"""Told how many steps have ended, of how many."""


@dataclass(frozen=True, eq=False)
class Order:
    search: Search
    compiler: Compiler
    gencodes: list[str]
    last: Step
    file: str
    steps: dict[str, Step]
    requires: dict[str, str]


class Batch:
    def __init__(self, folder: Path, digests: Digests) -> None:
        self.orders: list[Order] = []
        self._folder = folder
        self._digests = digests
        self._compilers: dict[str, Compiler] = {}
        self._sources: dict[str, sources.Sources] = {}
        self._inputs: dict[int, Inputs] = {}
        self._start = time.time_ns()

    def add(self, search: Search, tools: Tools) -> None:
        request, kernel = search.request, search.request.kernel
        if (kind := repr(tools.headers)) not in self._compilers:
            self._compilers[kind] = Compiler.ready(tools)
        compiler = self._compilers[kind]
        chosen = gencodes.for_request(request, compiler.toolkit, search.host)
        if kernel.recipe not in self._sources:
            folder = self._folder / kernel.recipe
            laid_out = sources.lay_out(search, folder, self._digests)
            self._sources[kernel.recipe] = laid_out
        laid_out = self._sources[kernel.recipe]
        requires = dict(laid_out.recipe.requires)
        if reason := fit.unmet(requires, search.host):
            raise NoCompilerError(f"It {reason}")
        for part in tools.headers:
            requires = stricter(requires, part.facts.get("requires", {}))
        last, file = Graph(compiler, laid_out, request.params, str(self._folder)).final(chosen)
        self.orders.append(Order(search, compiler, chosen, last, file, last.closure(), requires))

    def run(self, progress: Progress | None) -> Generator[tuple[Search, Outcome], None, None]:
        """Each variant as soon as it is in the store, or has failed."""
        pending = list(self.orders)
        steps = {name: step for order in pending for name, step in order.steps.items()}
        memory = {name: o.search.request.kernel.memory_mb for o in pending for name in o.steps}
        with ninja.run(self._folder, steps, memory) as endings:
            # The first compile with a toolkit hashes all its programs, and need not wait for that.
            for compiler in self._compilers.values():
                self._inputs[id(compiler)] = Inputs(compiler, self._digests)
            for count, (step, error) in enumerate(endings, start=1):
                if progress:
                    progress(count, len(steps))
                for order in [order for order in pending if step.name in order.steps]:
                    if error or step.name == order.last.name:
                        pending.remove(order)
                        yield order.search, self._finish(order, error)
                if not pending:
                    return

    def _finish(self, order: Order, error: str | None) -> Outcome:
        search, compiler = order.search, order.compiler
        subject = f"{search.catalog.package} could not compile {search.request}"
        if error:
            return CompileError(
                f"{subject}. Correct the source, or use another toolchain:\n{error}"
            )
        if log.isEnabledFor(logging.INFO) and (text := ninja.warnings(self._folder, order.steps)):
            log.info("cubinet: %s compiled with warnings:\n%s", search.request, text)
        laid_out = self._sources[search.request.kernel.recipe]
        files, paths = self._inputs[id(compiler)].of(
            laid_out, order.steps.values(), search.catalog.folder
        )
        for path in paths:
            if not os.path.exists(path) or self._start < os.stat(path).st_mtime_ns < time.time_ns():
                return CompileError(f"{subject}: {path} changed during the compile; try again")
        record = results.Record(_artifact(order), compiler.tools.locks, files)
        return results.publish(record, order.file)


def _artifact(order: Order) -> Artifact:
    request, tools = order.search.request, order.compiler.tools
    binding = request.kernel.binding
    has_python = any(part.name == "cpython" for part in tools.headers)
    suffix = "so" if binding else "ptx" if tools.pipeline.is_ptx(order.gencodes[0]) else "cubin"
    return Artifact(
        path=f"{os.path.basename(request.kernel.kernel)}.{suffix}",
        sha256=keys.digest_file(order.file),
        size=os.path.getsize(order.file),
        key=request.key,
        kernel=request.kernel.kernel,
        params=request.params,
        binding=binding,
        gencodes=order.gencodes,
        cuda=order.compiler.toolchain.version,
        machine=binding and platform.machine(),
        glibc=binding and tools.host.facts["glibc"],
        python=order.search.host.python if has_python else "",
        requires=order.requires,
    )
