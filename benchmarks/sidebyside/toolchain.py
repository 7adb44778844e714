"""The locked programs that every contender uses."""

from __future__ import annotations

import functools
import os
from pathlib import Path

import ninja

from cubinet import settings
from cubinet.provision import parts

CHECKOUT = Path(__file__).resolve().parents[2]
EXAMPLE = CHECKOUT / "examples/flashinfer"
CUDA = "13.0"
PYTHON = "3.12"
"""For which pybind11 modules are built."""
CORES = len(os.sched_getaffinity(0))


@functools.cache
def toolkit() -> Path:
    return parts.builtin(f"cuda-{CUDA}")[0]


@functools.cache
def cxx() -> Path:
    folder, lock = parts.builtin("gcc-13")
    return folder / str(lock.facts["cxx"])


@functools.cache
def binding_includes(binding: str) -> list[Path]:
    names = {"c": [], "pybind11": [f"cpython-{PYTHON}", "pybind11"]}.get(binding, [binding])
    found = map(parts.builtin, names)
    return [folder / include for folder, lock in found for include in lock.facts["includes"]]


def peer(name: str) -> Path:
    return parts.install(Path(__file__).with_name("locks") / f"{name}.json") / "bin" / name


def flashinfer() -> Path:
    """The folder that holds its package."""
    return parts.install(EXAMPLE / "flashinfer.json")


def locked_python() -> Path:
    """That of the FlashInfer example. Older releases of torch have wheels for it too."""
    return parts.install(EXAMPLE / "python.json") / "bin/python3.12"


def new_store(folder: Path) -> Path:
    """A value for CUBINET_CACHE_DIR that has the installed parts and nothing else."""
    folder.mkdir(parents=True)
    (folder / "parts").symlink_to(settings.cache_dir() / "parts")
    return folder


def as_installed(folder: Path) -> dict[str, str]:
    """Lays the toolkit out as NVIDIA's installer does, and gives the variables that JITs read."""
    target = toolkit() / "targets/x86_64-linux"
    links = {
        "bin": toolkit() / "bin",
        # JITs paste the compiler's path into commands unquoted.
        "gcc": cxx().parents[1],
        "include": target / "include",
        "lib64/stubs": target / "lib/stubs",
        "lib64/libcudart.a": target / "lib/libcudart_static.a",
        "lib64/libcuda.so.1": target / "lib/stubs/libcuda.so",
        "lib64/libcublas.so.13": target / "lib/stubs/libcublas.so",
        "lib64/libcublasLt.so.13": target / "lib/stubs/libcublasLt.so",
    }
    (folder / "lib64").mkdir(parents=True)
    for name, path in links.items():
        (folder / name).symlink_to(path)
    return {
        "CC": str(folder / "gcc/bin" / cxx().name),
        "CXX": str(folder / "gcc/bin" / cxx().name),
        "CUDA_HOME": str(folder),
        "LD_LIBRARY_PATH": str(folder / "lib64"),
        "MAX_JOBS": str(CORES),
        "PATH": ninja.BIN_DIR,
    }
