"""Makes the Python module of a file that has an import name, as `import` would."""

import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType

from cubinet import bindings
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
    loader = ExtensionFileLoader(name, path) if has_function else None
    spec = ModuleSpec(name, loader, origin=path)
    spec.has_location = True
    is_being_imported = name in sys.modules
    module = module_from_spec(spec)
    if loader:
        loader.exec_module(module)
    # Python enters some modules there by itself. A later `import` would then leave the module out
    # of its package's attributes.
    if not is_being_imported:
        sys.modules.pop(name, None)
    return module
