"""The makers of GPUs. Each has a folder here, with the modules that `interface` describes.

Other code reaches them only through these functions, which import one module at a time.
"""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cubinet.vendors.interface import Advice, Commands, Pipeline, Runtime, Toolkits, Wrapping

# The first is assumed where no GPU, gencode or stored file says otherwise.
NAMES = ("cuda",)


@cache
def _module(vendor: str, name: str) -> Any:
    return __import__(f"{__name__}.{vendor}.{name}", fromlist=["*"])


def pipeline(vendor: str) -> Pipeline:
    return _module(vendor, "graph.pipeline")  # type: ignore[no-any-return]


def runtime(vendor: str) -> Runtime:
    return _module(vendor, "runtime")  # type: ignore[no-any-return]


def toolkits(vendor: str) -> Toolkits:
    return _module(vendor, "toolkits")  # type: ignore[no-any-return]


def commands(vendor: str) -> Commands:
    return _module(vendor, "commands")  # type: ignore[no-any-return]


def advice(vendor: str) -> Advice:
    return _module(vendor, "advice")  # type: ignore[no-any-return]


def wrapping(vendor: str) -> Wrapping:
    return _module(vendor, "wrapping")  # type: ignore[no-any-return]


def of_gencode(gencode: str) -> Pipeline:
    """The pipeline that makes a gencode's images."""
    owners = (name for name in NAMES if pipeline(name).is_gencode(gencode))
    return pipeline(next(owners, NAMES[0]))


def in_order(gencodes: set[str]) -> list[str]:
    """Each vendor's gencodes in their canonical order, and then those of no vendor."""
    own = [sorted(filter(p.is_gencode, gencodes), key=p.order) for p in map(pipeline, NAMES)]
    return list(dict.fromkeys([*(gencode for some in own for gencode in some), *sorted(gencodes)]))
