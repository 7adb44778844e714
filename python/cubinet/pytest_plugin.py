"""Compiles the variants that the selected tests declare, together, before the first test runs.

pytest imports this module in every test suite, so it imports the rest of cubinet only if a test has
the marker.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from cubinet.jit.prebuild import Variant


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("cubinet").addoption(
        "--no-cubinet-prebuild", action="store_true", help="leave each compile to its first test"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "cubinet(library, *kernels, **params): the variants that the test loads, to prebuild. "
        "A parameter that is left out takes the value of the test's parameter of that name, or "
        "else every value",
    )


# This must run before xdist's hook, which tells the controller that this worker is ready for tests.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> None:
    config = session.config
    # One xdist worker can build for all: they collect the same tests, and none runs a test until
    # all have finished collecting.
    first = getattr(config, "workerinput", {}).get("workerid", "gw0") == "gw0"
    aborts = session.testsfailed and not config.option.continue_on_collection_errors
    if not first or aborts or config.option.collectonly or config.option.no_cubinet_prebuild:
        return
    marked = [item for item in session.items if item.get_closest_marker("cubinet")]
    if items := [item for item in marked if not _skipped(item)]:
        _prebuild(items)


def _prebuild(items: list[pytest.Item]) -> None:
    import logging

    from cubinet import settings
    from cubinet.core.errors import CubinetError
    from cubinet.jit.prebuild import prebuild
    from cubinet.loader.host import Host

    # pytest swallows log lines here, and a long silence in CI looks like a hang.
    logger, handler = logging.getLogger("cubinet"), logging.StreamHandler()
    logger.addHandler(handler)
    try:
        if settings.jit_disabled() or not (host := Host.detect()).devices:
            return
        problems = [*prebuild(_variants(items), host).failed]
    except CubinetError as error:
        problems = [str(error)]
    finally:
        logger.removeHandler(handler)
    for problem in problems:
        print(f"cubinet: not prebuilt, so left to its tests: {problem}", file=sys.stderr)


def _variants(items: list[pytest.Item]) -> Iterator[Variant]:
    from functools import cache

    from cubinet.jit.prebuild import select
    from cubinet.loader.catalog import Catalog

    catalog_of = cache(Catalog)
    reported, seen = set(), set()
    for item in items:
        own: dict[str, Any] = getattr(getattr(item, "callspec", None), "params", {})
        for mark in item.iter_markers("cubinet"):
            try:
                library, *names = mark.args
                catalog = catalog_of(getattr(library, "package", library))
                given = {k: _value(value, own) for k, value in mark.kwargs.items()}
                declared = {name for kernel in catalog.kernels(names) for name in kernel.params}
                values = {k: own[k] for k in sorted(declared & {*own})} | given
                # Thousands of tests may each name the same thousands of variants.
                if (asked := repr((catalog.package, names, values))) not in seen:
                    yield from select(catalog, names, values)
                    seen.add(asked)
            # No error may stop the session: a test may pass an invalid value on purpose, and a
            # function in a marker may raise anything.
            except Exception as error:
                if item.location not in reported:
                    reported.add(item.location)
                    print(f"cubinet: {item.nodeid} is not prebuilt: {error!r}", file=sys.stderr)


def _value(value: Any, own: dict[str, Any]) -> object:
    # A class, such as numpy.float16, is callable too, but is meant as the value itself.
    return value(own) if callable(value) and not isinstance(value, type) else value


def _skipped(item: pytest.Item) -> bool:
    conditions = [
        condition
        for mark in item.iter_markers("skipif")
        for condition in (*mark.args, mark.kwargs.get("condition"))
    ]
    return bool(item.get_closest_marker("skip")) or any(c is True for c in conditions)
