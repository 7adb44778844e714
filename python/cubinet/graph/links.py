"""Chooses what each wheel's module is linked from. Wheels with the same images share a link."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from cubinet.core import wheel_names
from cubinet.graph.plans import WITHOUT_PTX, wheel_gencodes
from cubinet.graph.values import Choice, Compiled, Linked, Plan

if TYPE_CHECKING:
    from cubinet.vendors.interface import Pipeline


def link_variant(
    pipeline: Pipeline,
    choices: Sequence[Choice],
    sources: Sequence[tuple[Plan, Compiled]],
    python: str,
    has_archives: bool,
    link: Callable[[str, dict[str, str], list[dict[str, Any]]], dict[str, Any]],
) -> list[Linked]:
    """A variant's module for each wheel. One with PTX is linked once more without it.

    `link(wheel, made_from, files)` declares a link. It gets the source of each gencode, and for
    each of `sources` those of its `object`, `fatbin` and `gaps` that it has.
    """
    made_from = {choice.gencode: choice.source for choice in choices}
    wheels = wheel_gencodes(choices)
    modules: dict[str, Linked] = {}
    links: dict[str, dict[str, Any]] = {}
    for with_ptx in (True, False):
        for wheel, asked in wheels.items():
            if not (with_ptx or modules[wheel].ptx):
                continue
            gencodes = [gencode for gencode in asked if with_ptx or not pipeline.is_ptx(gencode)]
            if not gencodes:
                continue
            files, arch_srcs, ptx = [], {}, _has_ptx(pipeline, gencodes)
            for plan, compiled in sources:
                images: Sequence[str] = gencodes
                objects = dict(compiled.objects)
                own = {"object": objects.get(python) or objects[""]} if objects else {}
                if compiled.fatbins:
                    name = _set_for(pipeline, dict(plan.sets), wheel, with_ptx)
                    own |= {"fatbin": dict(compiled.fatbins)[name], "gaps": compiled.gaps}
                    images = dict(plan.sets)[name]
                    ptx = ptx or _has_ptx(pipeline, images)
                if plan.optional and objects:
                    arch_srcs[plan.path] = images
                files.append(own)
            name = wheel if with_ptx else wheel + WITHOUT_PTX
            has_images = has_archives or any("fatbin" in own for own in files)
            same = str((gencodes, ptx, arch_srcs)) if has_images else ""
            if same not in links:
                links[same] = link(name, {g: made_from[g] for g in gencodes if same}, files)
            modules[name] = Linked(name, gencodes, arch_srcs, ptx, links[same])
    return list(modules.values())


def _has_ptx(pipeline: Pipeline, gencodes: Sequence[str]) -> bool:
    return any(pipeline.is_ptx(gencode) for gencode in gencodes)


def _set_for(pipeline: Pipeline, sets: dict[str, Sequence[str]], wheel: str, with_ptx: bool) -> str:
    """A source that is not for a wheel's gencodes is still linked, so it needs some set."""
    usable = [name for name in sets if with_ptx or not _has_ptx(pipeline, sets[name])] or list(sets)
    groups = {name: wheel_names.group_of(name.removesuffix(WITHOUT_PTX)) for name in usable}
    group = wheel_names.group_of(wheel)
    own = [name for name in usable if groups[name] == group]
    if own or not group:
        return (own or usable)[0]
    others = [name for name in usable if groups[name]]
    near = [name for name in others if any(pipeline.is_near(g, group) for g in sets[name])]
    return (near or others)[0]
