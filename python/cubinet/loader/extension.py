"""Makes the Python module of a file that has an import name."""

import sys
from types import ModuleType

from cubinet import bindings
from cubinet.bindings.extension import module_of
from cubinet.bindings.importable import init_function
from cubinet.core.errors import NoArtifactError
from cubinet.core.manifest import Kernel


def initialize(kernel: Kernel, library: object, path: str) -> ModuleType:
    """`library` is the loaded file, as a `ctypes.CDLL`."""
    name = kernel.import_name
    has_function = hasattr(library, init_function(name))
    if has_function and "t" in sys.abiflags and bindings.of(kernel).oldest_python:
        raise NoArtifactError(
            f"{name} is built for Python's limited API, which a free-threaded Python lacks. Use a "
            "Python with the GIL"
        )
    module = module_of(name, path, has_init_function=has_function)
    # Python enters some modules there by itself. A later `import` would then leave the module out
    # of its package's attributes.
    if sys.modules.get(name) is module:
        del sys.modules[name]
    return module
