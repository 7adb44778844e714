"""Makes the Python module of a file, as `import` would."""

from importlib.machinery import ExtensionFileLoader, ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType


def module_of(name: str, path: str, *, has_init_function: bool = True) -> ModuleType:
    """A file with no `PyInit_` function gives an empty module."""
    loader = ExtensionFileLoader(name, path) if has_init_function else None
    spec = ModuleSpec(name, loader, origin=path)
    spec.has_location = True
    module = module_from_spec(spec)
    if loader:
        loader.exec_module(module)
    return module
