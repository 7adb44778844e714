"""Makes the kernels' import names, and a standalone library's loader, importable under pip."""

from __future__ import annotations

from pathlib import Path
from zipfile import ZipFile

from cubinet.core.manifest import Kernel, Listing
from cubinet.pack import stand_ins

# It comes first, since an earlier `setup.py develop` may have left an extension in the checkout.
_FINDER = '''\
"""Written by cubinet. Finds the modules of an editable install that Bazel would have written."""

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


def refuse_rivals(base: Path, index: Listing) -> None:
    """`base` is the wheel of setuptools."""
    with ZipFile(base) as wheel:
        for name in filter(None, (kernel.import_name for kernel in index.all(Kernel))):
            stand_ins.refuse_rivals(name, wheel.namelist())


def finder(index: Listing) -> list[tuple[str, bytes]]:
    """The files for an editable wheel."""
    package = index.header["package"]
    texts = stand_ins.texts(package, index.all(Kernel), standalone=False)
    if "needs" in index.header:
        texts[f"{package}._cubinet"] = "import sys, cubinet; sys.modules[__name__] = cubinet"
    module, code = f"_cubinet_imports_{package}", _FINDER.format(texts=texts)
    files = [(f"{module}.py", code.encode()), (f"{module}.pth", f"import {module}\n".encode())]
    return files if texts else []
