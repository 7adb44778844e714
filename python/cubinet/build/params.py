"""Writes `<cubinet/params.h>`, where a variant's parameters are C++ types and constants."""

from __future__ import annotations

import re
from collections.abc import Mapping

from cubinet.core.errors import InputError
from cubinet.core.keys import Params, Value

_TYPES = {
    "f32": ("float", ""),
    "f64": ("double", ""),
    **{f"i{bits}": (f"std::int{bits}_t", "cstdint") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"std::uint{bits}_t", "cstdint") for bits in (8, 16, 32, 64)},
}


def header(params: Params, types: Mapping[str, str], vendors: Mapping[str, tuple[str, str]]) -> str:
    """`types` gives further string values their C++ type, and `vendors` theirs with its header."""
    known = {**_TYPES, **vendors, **{value: (name, "") for value, name in types.items()}}
    includes, declarations, macros = set(), [], []
    for name, value in sorted(params.items()):
        declaration, include = _declare(name, value, known)
        declarations.append(declaration)
        includes.add(include)
        if isinstance(value, int):
            macros.append(f"#define CUBINET_PARAM_{name.upper()} {_literal(name, value)}")
        elif isinstance(value, str) and re.fullmatch(r"\w+", value, re.ASCII):
            macros.append(f"#define CUBINET_PARAM_{name.upper()}_{value.upper()} 1")
    lines = [
        "#pragma once",
        *(f"#include <{include}>" for include in sorted(includes) if include),
        *macros,
        "namespace cubinet::params {",
        *declarations,
        "}",
    ]
    return "\n".join(lines) + "\n"


def _declare(name: str, value: Value, known: Mapping[str, tuple[str, str]]) -> tuple[str, str]:
    """A declaration, and the header that it needs."""
    if isinstance(value, str):
        if value in known:
            return f"using {name} = {known[value][0]};", known[value][1]
        text = "".join(f"\\{byte:03o}" for byte in value.encode())
        size = len(value.encode())
        return f'inline constexpr std::string_view {name}{{"{text}", {size}}};', "string_view"
    # `auto` makes an int of a small number, and a long of a large one.
    text = str(value).lower() if isinstance(value, (bool, float)) else _literal(name, value)
    return f"inline constexpr auto {name} = {text};", ""


def _literal(name: str, value: int) -> str:
    # The rules refuse these too, but an older library wheel may declare one for the JIT.
    if not -(1 << 63) < value < 1 << 64:
        raise InputError(f"{name}={value} does not fit a C++ integer; declare a smaller value")
    return f"{int(value)}{'u' * (value >= 1 << 63)}"


def describe(params: Params) -> str:
    return " ".join(f"{name}={value}" for name, value in params.items())
