"""Compiles variants so that, of all the processes that want one, a single one does the work."""

from __future__ import annotations

import os
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from cubinet.core import keys
from cubinet.core.errors import (
    CompileError,
    CubinetError,
    InputError,
    NoArtifactError,
    NoCompilerError,
    program,
)
from cubinet.jit import resolve
from cubinet.jit.batch import Batch, Order, Outcome, Progress, log
from cubinet.jit.tools import Tools
from cubinet.loader.search import Search
from cubinet.store.digests import Digests
from cubinet.store.entries import Store


def build(searches: list[Search], progress: Progress | None = None) -> list[Outcome]:
    """One ninja run for distinct requests. A failure of one does not stop the others."""
    outcomes: dict[Search, Outcome] = {}
    try:
        with ExitStack() as stack:
            _build(searches, progress, stack, outcomes)
    except InputError:
        raise
    except CubinetError as error:
        outcomes = dict.fromkeys(searches, error) | outcomes
    except OSError as error:
        remedy = "It needs free memory, and free space in a writable TMPDIR"
        failure = CompileError(f"the JIT could not run ({error}). {remedy}")
        outcomes = dict.fromkeys(searches, failure) | outcomes
    return [_explained(search, outcomes[search]) for search in searches]


def _build(
    searches: list[Search],
    progress: Progress | None,
    stack: ExitStack,
    outcomes: dict[Search, Outcome],
) -> None:
    store = Store()
    digests = Digests(store)
    batch = Batch(Path(stack.enter_context(_scratch())).resolve(), digests)
    claims: dict[Search, _Claim] = {}
    # Processes that take their locks in one order cannot deadlock.
    for search in sorted(searches, key=_lock_name):
        try:
            if not search.catalog.has_sources:
                raise NoArtifactError(resolve.NO_SOURCES)
            claim = stack.enter_context(_Claim(store, search))
            if outcome := claim.wait():
                outcomes[search] = outcome
                claim.close()
            else:
                batch.add(search, claim.tools)
                claims[search] = claim
        except InputError:
            raise
        except CubinetError as error:
            outcomes[search] = error
    if claims:
        log.warning("cubinet: %s", _announcement(batch.orders))
        for search, outcome in stack.enter_context(closing(batch.run(progress))):
            outcomes[search] = outcome
            # Those who wait would otherwise each hash the toolkit.
            digests.save()
            claims[search].settle(outcome)


class _Claim(ExitStack):
    """The right to compile one variant."""

    def __init__(self, store: Store, search: Search) -> None:
        super().__init__()
        self.tools = Tools.for_search(search)
        self._store = store
        self._search = search
        identity = [_lock_name(search), self.tools.roots, self.tools.locks, self.tools.cxx]
        self._failures = f"jit-failure-v1-{keys.digest_value(identity)[:32]}"

    def wait(self) -> Outcome | None:
        """Takes the lock. Gives what came of a compile that ended meanwhile."""
        before = self._failure()
        self.enter_context(self._store.lock(_lock_name(self._search)))
        if found := next(resolve.stored(self._search, compiling=True), None):
            return found
        # Sixteen workers should not take turns to fail. Who comes later does try again.
        if (failure := self._failure()) and failure != before:
            return CompileError(failure.partition("\n")[2])
        return None

    def settle(self, outcome: Outcome) -> None:
        if isinstance(outcome, CompileError):
            with self._store.lock(self._failures), self._store.draft(self._failures) as draft:
                Path(draft, "error").write_text(f"{os.urandom(8).hex()}\n{outcome}", "utf-8")
        self.close()

    def _failure(self) -> str:
        with suppress(OSError):
            if folder := self._store.find(self._failures, os.path.isdir):
                return Path(folder, "error").read_text("utf-8", "replace")
        return ""


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="cubinet-jit-", ignore_cleanup_errors=True)


def _lock_name(search: Search) -> str:
    request = search.request
    return f"jit-{keys.digest_value([request.key, sorted(request.devices)])[:32]}"


def _announcement(orders: list[Order]) -> str:
    search = orders[0].search
    gencodes = dict.fromkeys(gencode for order in orders for gencode in order.gencodes)
    toolkit = f"{search.host.runtime.TITLE} {orders[0].compiler.toolchain.version}"
    how = f"for {', '.join(gencodes)} with {toolkit}"
    if len(orders) > 1:
        return f"compiling {len(orders)} variants {how}, which no wheel or earlier compile has"
    reasons = [str(entry) for entry in search.passed_over] or ["no provider wheel is installed"]
    more = f"; {len(reasons) - 3} more in `{program()} doctor`" if len(reasons) > 3 else ""
    why = " ".join(f"{'; '.join(reasons[:3])}{more}".split())
    return f"compiling {search.catalog.package}.{search.request.label} {how} ({why})"


def _explained(search: Search, outcome: Outcome) -> Outcome:
    if isinstance(outcome, NoCompilerError):
        return NoCompilerError(f"{search.error()}\nIt cannot be compiled here. {outcome}.")
    return outcome
