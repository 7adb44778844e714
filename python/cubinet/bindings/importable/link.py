"""Checks that Python will find the module's function under its `import_name`."""

from cubinet.bindings.importable import init_function
from cubinet.bindings.link import Link
from cubinet.core.errors import CubinetError


def bind(link: Link) -> None:
    wanted = init_function(link.import_name)
    others = [symbol for symbol in link.symbols if "PyInit_" in symbol]
    # torch's operators register themselves, and then an empty module will do.
    if wanted not in link.exports and (others or link.binding != "torch"):
        found = f", and the sources have {min(others, key=len)}" if others else ""
        raise CubinetError(
            f'{link.subject}: `import_name = "{link.import_name}"` needs the extern "C" function '
            f"{wanted}{found}. Name the module TORCH_EXTENSION_NAME in the sources, or change "
            "`import_name`"
        )
