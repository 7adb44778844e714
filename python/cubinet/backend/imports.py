"""Makes the kernels' import names work in the wheels that pip builds."""

from __future__ import annotations

from pathlib import Path
from zipfile import ZipFile

from cubinet.core import manifest
from cubinet.core.manifest import Kernel, Listing
from cubinet.pack import stand_ins

# It comes first, since an earlier `setup.py develop` may have left an extension in the checkout.
_FINDER = '''\
"""Written by cubinet. Finds the modules of an editable install that have an import name."""

import sys

TEXTS = {texts!r}


class Finder:
    def find_spec(self, name, path=None, target=None):
        if name in TEXTS:
            from importlib.machinery import ModuleSpec

            return ModuleSpec(name, self)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(TEXTS[module.__name__], vars(module))


sys.meta_path.insert(0, Finder())
'''


def refuse_rivals(base: Path, library: Path, package: str) -> None:
    """`base` is the wheel of setuptools, and `library` that of Bazel."""
    with ZipFile(library) as ours, ZipFile(base) as theirs:
        for name in _texts(package, ours.read(f"{package}/{manifest.INDEX}")):
            stand_ins.refuse_rivals(name, theirs.namelist())


def finder(package: Path) -> list[tuple[str, bytes]]:
    """The files for an editable wheel, given the built package."""
    if not (texts := _texts(package.name, (package / manifest.INDEX).read_bytes())):
        return []
    module = f"_cubinet_imports_{package.name}"
    code = _FINDER.format(texts=texts)
    return [(f"{module}.py", code.encode()), (f"{module}.pth", f"import {module}\n".encode())]


def _texts(package: str, index: bytes) -> dict[str, str]:
    return stand_ins.texts(package, Listing(index, manifest.INDEX).all(Kernel))
