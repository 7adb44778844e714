"""The names that tie a unit's host object to its device code."""

from __future__ import annotations

from cubinet.core import keys
from cubinet.core.recipe import Unit


def module_id(unit: Unit, params: keys.Params) -> str:
    """Replaces the compiler's own, which depends on the path. Anonymous namespaces embed it."""
    variant = dict(params) if unit.parametric else {}
    return "_" + keys.digest_value([unit.owner, unit.source, variant])[:16]


def fatbin_symbol(module: str) -> str:
    """The hidden symbol at which the link places the fatbin of the unit with this module id."""
    return f"cubinet_fatbin{module}"
