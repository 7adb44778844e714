"""Chooses the gencodes and the macros of a source, and the sets of images that wheels need."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cubinet.core import wheel_names
from cubinet.core.languages import has_device_code
from cubinet.graph.values import Asked, Choice, Plan

if TYPE_CHECKING:
    from cubinet.vendors.interface import Pipeline

# Ends the name of a set whose wheel leaves out the images that the driver compiles.
WITHOUT_PTX = "-sass"


def plan_source(
    pipeline: Pipeline, asked: Asked, choices: Sequence[Choice], unit: dict[str, Any]
) -> tuple[Plan, dict[str, Any]]:
    """A source's plan, and the arguments of all its actions.

    `choices` are those of its target, and `unit` has the fields of a `Unit`.
    """
    own = pipeline.serve(unit["supports"], choices, asked.toolkit)
    values = asked.values | pipeline.source_values(unit, own)
    values["arch_defines"] = [
        define
        for define, supports in unit["arch_defines"].items()
        if pipeline.serve(supports, choices, asked.toolkit)
    ]
    return Plan(
        path=unit["source"],
        has_device_code=has_device_code(unit["language"], unit["host_only"]),
        optional=bool(unit.get("only_for")),
        supports=tuple(unit["supports"]),
        choices=tuple(own),
        sets=tuple(image_sets(pipeline, own).items()),
    ), values


def wheel_gencodes(choices: Sequence[Choice]) -> dict[str, tuple[str, ...]]:
    """The gencodes of the fat wheel, which comes first, and of each architecture's wheel."""
    wheels: dict[str, dict[str, None]] = {}
    for choice in choices:
        for wheel in (wheel_names.FAT, wheel_names.of_group(choice.group)):
            wheels.setdefault(wheel, {})[choice.gencode] = None
    return {wheel: tuple(gencodes) for wheel, gencodes in wheels.items()}


def image_sets(pipeline: Pipeline, choices: Sequence[Choice]) -> dict[str, tuple[str, ...]]:
    """What `wheel_gencodes` gives, and each wheel that has PTX once more without it."""
    sets = wheel_gencodes(choices)
    for wheel, gencodes in list(sets.items()):
        native = tuple(gencode for gencode in gencodes if not pipeline.is_ptx(gencode))
        if native and native != gencodes:
            sets[wheel + WITHOUT_PTX] = native
    return sets
