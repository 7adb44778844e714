"""Finds cuBLAS, NCCL and their like, in NVIDIA's PyPI packages or on the system."""

from __future__ import annotations

from cuda import pathfinder

from cubinet.core.errors import EntryError


def load(soname: str) -> str:
    """Brings a library into the process, and returns its path."""
    try:
        loaded = pathfinder.load_nvidia_dynamic_lib(soname.removeprefix("lib").partition(".")[0])
    except (RuntimeError, ValueError) as error:
        remedy = "install the package that has it, or add its folder to LD_LIBRARY_PATH"
        if soname.startswith("libcuda."):
            remedy = "install the NVIDIA driver"
        raise EntryError(f"needs {soname}, which was not found; {remedy}") from error
    return str(loaded.abs_path)
