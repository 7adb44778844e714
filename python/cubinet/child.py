"""Runs a module of this package in a new Python, in which the package is named `cubinet`.

`python -m` might find another cubinet in the current folder, or none. In a standalone library the
package also has another name, and to import that would run the library's own code.
"""

import os
import sys


def command(module: str, *options: str) -> list[str]:
    """`module` is a name below the package. `options` are Python's."""
    return [sys.executable, *options, os.path.abspath(__file__), module]


if __name__ == "__main__":
    import runpy
    from importlib.util import module_from_spec, spec_from_file_location

    folder = os.path.dirname(os.path.realpath(__file__))
    # Python puts a script's folder there, and `build` or `store` would then be ours.
    sys.path[:] = [path for path in sys.path if os.path.realpath(path) != folder]
    spec = spec_from_file_location(
        "cubinet", os.path.join(os.path.dirname(__file__), "__init__.py")
    )
    assert spec and spec.loader
    sys.modules["cubinet"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["cubinet"])
    runpy.run_module(f"cubinet.{sys.argv.pop(1)}", run_name="__main__")
