"""Finds each binding's headers, without importing its package."""

from __future__ import annotations

import os
from importlib.util import find_spec

from cubinet.bindings import Binding, Headers
from cubinet.core.errors import NoCompilerError
from cubinet.jit.part import OR_LOCKED, Part, locked
from cubinet.loader.host import Host


def locked_parts(binding: Binding, host: Host) -> tuple[Part, ...]:
    """The headers that a Bazel build uses, as far as locks have them."""
    own = (
        locked(headers.part, headers.lock or headers.part)
        if headers.locked
        else _installed(headers, host)
        for headers in binding.headers
    )
    python = host.python if binding.per_python else binding.oldest_python
    return *([locked("cpython", f"cpython-{python}")] if python else []), *own


def installed_parts(binding: Binding, host: Host) -> tuple[Part, ...]:
    """The headers of the packages that this process would import."""
    own = [_installed(headers, host) for headers in binding.headers if headers.packages]
    return *([_python(host)] if binding.per_python or binding.oldest_python else []), *own


def installed_folder(headers: Headers) -> str | None:
    """The `include` folder of the first installed package that has them."""
    for spec in filter(None, map(find_spec, headers.packages)):
        for folder in spec.submodule_search_locations or ():
            if os.path.exists(os.path.join(folder, "include", headers.header)):
                return os.path.realpath(os.path.join(folder, "include"))
    return None


def _installed(headers: Headers, host: Host) -> Part:
    if not (folder := installed_folder(headers)):
        raise NoCompilerError(
            f"No installed package has <{headers.header}>. Run "
            f"`pip install '{headers.requirement}'`{OR_LOCKED}"
        )
    requires = {
        name: text.format(host.version_of(name) or "0") if "{}" in text else text
        for name, text in headers.requires.items()
    }
    return Part(headers.part, folder, {"includes": list(headers.includes), "requires": requires})


def _python(host: Host) -> Part:
    import sysconfig

    root = sysconfig.get_path("include")
    if not os.path.exists(os.path.join(root, "Python.h")):
        raise NoCompilerError(f"{root} has no Python.h. Install python{host.python}-dev{OR_LOCKED}")
    return Part("cpython", os.path.realpath(root), {"includes": ["."]})
