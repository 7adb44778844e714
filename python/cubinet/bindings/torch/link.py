"""Lets a module find torch's functions, and moves its operators into its variant's namespace."""

from __future__ import annotations

import re
from collections.abc import Iterable

from cubinet.bindings.link import Link
from cubinet.core.errors import CubinetError

_VARIABLE = re.compile(r"(\d+)((?:STABLE_)?TORCH_LIBRARY_(FRAGMENT_|IMPL_|)static_init_)")
# What follows the namespace in the variable's name: a dispatch key, and a counter.
_ENDINGS = {"": "", "FRAGMENT_": r"_\d+", "IMPL_": r"_[^_]+_\d+"}


def bind(link: Link) -> None:
    stable = [shim for shim in link.needed if re.match("(aoti_)?torch_", shim)]
    unchanged = stable
    if not link.import_name:
        unchanged = [shim for shim in stable if "_library_init_" not in shim]
        own = namespace(link.symbols, link.subject)
        link.glue.append(f'#define CUBINET_SOURCE_NAMESPACE "{own}"')
    shims = " ".join(f"X({shim})" for shim in unchanged)
    link.glue.append(f"#define CUBINET_SHIMS(X) {shims}")
    link.add_glue("torch")
    link.imports = [symbol for symbol in link.imports if symbol not in stable]


def namespace(symbols: Iterable[str], subject: str) -> str:
    """The one that the sources name, if any, found from the variables of torch's macros."""
    defined, extended = set[str](), set[str]()
    for symbol in symbols:
        if "static_init_" in symbol and (match := _VARIABLE.search(symbol)):
            rest = symbol[match.end() : match.start(2) + int(match[1])]
            name = re.sub(f"{_ENDINGS[match[3]]}$", "", rest)
            (extended if match[3] == "IMPL_" else defined).add(name)
    if len(defined) > 1:
        raise CubinetError(
            f"{subject}: the sources define operators in the torch namespaces "
            f"{' and '.join(sorted(defined))}, and a module has one. Make a module of each, or "
            "set `import_name`"
        )
    if foreign := extended - defined:
        raise CubinetError(
            f"{subject}: the sources add kernels to the torch namespace {min(foreign)}, which they "
            "do not define. A module's operators get a namespace of their own, so define them "
            "in the same module, under one name, or set `import_name`"
        )
    return defined.pop() if defined else ""
