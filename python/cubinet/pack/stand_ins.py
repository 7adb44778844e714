"""The Python file that stands at a module's `import_name`, and loads it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from cubinet.core.errors import InputError
from cubinet.core.manifest import Kernel

_TEXT = '''\
"""Written by cubinet. Python gets the compiled module in place of this one."""

import sys

# The next line may run the library's code, which must not get this module if it imports the name.
del sys.modules[__name__]
{statement}

try:
    sys.modules[__name__] = cubinet.Library({package!r}).load({kernel!r})
except cubinet.CubinetError as error:
    raise ImportError(str(error), name=__name__) from error
'''


def texts(package: str, kernels: Iterable[Kernel], standalone: bool) -> dict[str, str]:
    """By import name."""
    owners: dict[str, str] = {}
    for kernel in kernels:
        name = kernel.import_name
        if name and (other := owners.setdefault(name, kernel.kernel)) != kernel.kernel:
            raise InputError(
                f"{other} and {kernel.kernel} both have the `import_name` {name}; change one"
            )
    statement = f"from {package} import _cubinet as cubinet" if standalone else "import cubinet"
    return {
        name: _TEXT.format(statement=statement, package=package, kernel=kernel)
        for name, kernel in owners.items()
    }


def path(import_name: str) -> str:
    """Its place in a wheel."""
    return import_name.replace(".", "/") + ".py"


def refuse_rivals(import_name: str, members: Iterable[str]) -> None:
    """Python would take a package or an extension of that name first."""
    rival = re.compile(
        re.escape(import_name.replace(".", "/")) + r"(/__init__)?\.(py|([^/]*\.)?so)"
    )
    for member in filter(rival.fullmatch, members):
        raise InputError(
            f"a kernel has the `import_name` {import_name}, and the wheel's {member} has that "
            "name too. Take the file out, or the extension out of setup.py"
        )
