"""The JIT's two places in the order of resolution: before the mirrors, and last."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cubinet import settings
from cubinet.core.errors import (
    CubinetError,
    JitDisabledError,
    NoArtifactError,
    NoCompilerError,
    StoreError,
    program,
)
from cubinet.jit import results
from cubinet.jit.tools import Tools
from cubinet.loader import fit
from cubinet.loader.search import Found, Search
from cubinet.store.digests import Digests
from cubinet.store.entries import Store

NO_SOURCES = "The library ships no sources, so nothing can be compiled."


class Refusal(NamedTuple):
    error: type[NoArtifactError]
    remedy: str


def stored(search: Search, *, compiling: bool, save: bool = True) -> Iterator[Found]:
    """What was compiled before. Where nothing can be compiled, any toolchain's result will do."""
    tools = None
    if compiling and search.request.devices:
        with suppress(NoCompilerError):
            tools = Tools.for_search(search)
    try:
        digests = Digests(Store())
        for found in results.find(search, tools, digests):
            if save:
                digests.save()
            built = found.artifact.gencodes, found.artifact.cuda
            images = search.host.runtime.source_images(search.request.kernel, *built)
            lacking = fit.lacking(search.request, images, found.artifact.cuda, search.host)
            if reason := fit.withdrawal(found.artifact, search.request, search.host, {}):
                search.pass_over(found.origin, reason)
            elif linked := lacking.keys() & images:
                search.pass_over(found.origin, f"has no image of {min(linked)} for this GPU")
            else:
                yield found._replace(arch_srcs=images)
    except StoreError as error:
        search.pass_over("the JIT's results", str(error))


def refusal(search: Search) -> Refusal | None:
    """Why a miss is not to be compiled."""
    request = search.request
    if not search.catalog.has_sources:
        return Refusal(NoArtifactError, NO_SOURCES)
    if not request.devices:
        remedy = "No GPU is visible to compile for; CUBINET_DEVICE_ARCH=9.0 would name one."
        return Refusal(NoArtifactError, remedy)
    if search.host.runtime.unsupported(request.kernel, request.devices[0]):
        return Refusal(NoArtifactError, "")
    if settings.jit_disabled():
        remedy = f"unset it, or run `{program()} prebuild` first"
        return Refusal(JitDisabledError, f"CUBINET_DISABLE_JIT forbids a compile; {remedy}.")
    return None


def compiled(search: Search) -> Iterator[Found]:
    """Compiles a variant, unless another process gets there first."""
    if search.incomplete and not _has_compiler(search):
        yield from _incomplete(search)
    if refused := refusal(search):
        raise refused.error(f"{search.error()}\n{refused.remedy}".strip())
    from cubinet.jit.build import build

    (outcome,) = build([search])
    if isinstance(outcome, (NoCompilerError, StoreError)):
        yield from stored(search, compiling=False)
        yield from _incomplete(search)
    if isinstance(outcome, CubinetError):
        raise outcome
    yield outcome


def _incomplete(search: Search) -> Iterator[Found]:
    import logging

    for found in search.last_resort():
        lacking = fit.lacking(search.request, found.arch_srcs, found.artifact.cuda, search.host)
        logging.getLogger("cubinet").warning(
            "cubinet: %s was built without %s, which nothing here can compile. Install a wheel "
            "that was built for this GPU",
            found.origin,
            ", ".join(lacking),
        )
        yield found


def _has_compiler(search: Search) -> bool:
    with suppress(NoCompilerError):
        return not refusal(search) and bool(Tools.for_search(search))
    return False
