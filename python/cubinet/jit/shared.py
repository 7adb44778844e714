"""Finds a shared library that a module links against, where a load of the module will find it."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

from cubinet.core import manifest
from cubinet.core.errors import EntryError, NoCompilerError
from cubinet.loader.host import Host

_RTLD_DI_LINKMAP = 2


def link(soname: str, folder: Path, host: Host) -> str:
    """Gives the library its soname in `folder`, since the link step takes that from the path."""
    manifest.check_path(soname)
    (folder / soname).symlink_to(os.path.abspath(_path(soname, host)))
    return str(folder / soname)


def _path(soname: str, host: Host) -> str:
    try:
        handle = ctypes.c_void_p(ctypes.CDLL(soname)._handle)
    except OSError:
        try:
            return host.runtime.load_library(soname)
        except EntryError as error:
            raise NoCompilerError(f"It {error}") from None
    # A link map starts with the library's address and its path.
    link_map = ctypes.POINTER(ctypes.c_char_p)()
    ctypes.CDLL("libdl.so.2").dlinfo(handle, _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return os.fsdecode(link_map[1])
