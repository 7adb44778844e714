"""Finds an installed CUDA toolkit, and asks it what it is. It is a `Toolkits`."""

from __future__ import annotations

import os
import sys
from functools import cache

from cubinet import settings
from cubinet.core.errors import CubinetError, InputError, NoCompilerError
from cubinet.core.manifest import Kernel
from cubinet.core.versions import release
from cubinet.graph.values import Toolkit
from cubinet.vendors.cuda import runtime, serving
from cubinet.vendors.cuda.graph import gencode_list, gencodes

_IN_BIN = ("nvcc", "nvcc.profile", "cudafe++", "ptxas", "fatbinary", "nvlink", "crt/link.stub")
PROGRAMS = [f"bin/{name}" for name in _IN_BIN]


def _for_each_cpu(*paths: str) -> list[str]:
    return [start + path for start in ("", "targets/*/") for path in paths]


FILES = _for_each_cpu(
    *(*PROGRAMS, "nvvm/bin/cicc", "nvvm/libdevice/*"),
    *("lib*/libcudadevrt.a", "lib*/libcudart_static.a"),
    *("include/crt/host_runtime.h", "include/fatbinary_section.h"),
)
HEADER_FOLDERS = ["include", "include/cccl"]
LIBRARY_FOLDERS = ["lib", "lib/stubs", "lib64", "lib64/stubs"]


def locked_version(choice: str, driver: tuple[int, int] | None) -> str:
    """The version that `CUBINET_JIT_TOOLKIT` stands for."""
    if choice == "locked":
        return "12.8" if driver and driver < (13, 0) else "13.0"
    if not (chosen := gencode_list.parse_version(choice)):
        raise InputError(
            f"CUBINET_JIT_TOOLKIT is {choice!r}; set it to installed, locked, or a version "
            "like 12.8"
        )
    return chosen


def find() -> str:
    """The installed toolkit's folder. No program is run."""
    if home := settings.cuda_home():
        homes, tried = [os.path.expanduser(home)], f"{home}, which CUDA_HOME or CUDA_PATH names"
    else:
        on_path = [os.path.join(folder, os.pardir) for folder in os.get_exec_path() if folder]
        wheels = [os.path.join(site, "nvidia", "cu13") for site in sys.path if site]
        homes, tried = [*on_path, "/usr/local/cuda", *wheels], "PATH, /usr/local/cuda or a wheel"
    for nvcc in filter(os.path.isfile, (os.path.join(home, "bin", "nvcc") for home in homes)):
        folder = os.path.dirname(os.path.realpath(nvcc))
        # A script or launcher named nvcc has no toolkit around it.
        if os.path.exists(os.path.join(folder, "nvcc.profile")):
            return os.path.dirname(folder)
    raise NoCompilerError(f"There is no nvcc in {tried}. Set CUDA_HOME to a toolkit")


def version(root: str) -> str:
    """As `13.0`."""
    (found,) = _ask(root, "--version", r"release (\d+\.\d+)", "does not tell its version")[:1]
    try:
        gencodes.toolkit_archs(found)
    except InputError as error:
        raise CubinetError(f"{root}/bin/nvcc: {error}") from None
    return found


def archs(version: str, root: str) -> list[str]:
    """What a toolkit compiles for. One that is newer than the table is asked."""
    if gencodes.is_newer_than_table(version):
        return asked_archs(root)
    return gencodes.toolkit_archs(version)


@cache
def asked_archs(root: str) -> list[str]:
    """The help is read, since `--list-gpu-code` omits the suffixes `a` and `f`."""
    import re

    pattern = r"Allowed values for this option:([^.]*'sm_[^.]*)"
    allowed = " ".join(_ask(root, "--help", pattern, "names no architecture"))
    return sorted(set(re.findall(r"'sm_(\d+[af]?)'", allowed)), key=gencodes.arch_order)


def gencodes_for(
    kernel: Kernel, device: str, toolkit: Toolkit, driver: tuple[int, int] | None
) -> list[str]:
    """The most specific cubin that a toolkit can make for a GPU, or else PTX."""
    cuda, newest = toolkit.version, ".".join(map(str, driver or ()))
    if driver and driver[0] < release(cuda)[0]:
        raise NoCompilerError(
            f"The toolkit is CUDA {cuda}, and the driver stops at CUDA {newest}. Upgrade the "
            f"driver, set CUDA_HOME to a CUDA {driver[0]} toolkit"
        )
    if not (best := serving.best_image(kernel, device, toolkit)):
        raise NoCompilerError(
            f"CUDA {cuda} cannot compile it for {device}. Set CUDA_HOME to a toolkit that can"
        )
    # A module holds the PTX that `+PTX` asks for, as under Bazel. A bare cubin is one image.
    own = serving.served(kernel.supports, [best], toolkit) if kernel.binding else [best]
    for images in [[best], *serving.source_images(kernel, own, cuda).values()]:
        if not runtime.image(images, cuda, device, driver):
            raise NoCompilerError(
                f"CUDA {cuda} can only make PTX for {device}, which a driver for CUDA {newest} "
                "cannot read. Upgrade the driver"
            )
    return own


def _ask(root: str, question: str, pattern: str, problem: str) -> list[str]:
    import re
    import subprocess

    nvcc = f"{root}/bin/nvcc"
    try:
        answer = subprocess.run([nvcc, question], env={}, capture_output=True, errors="replace")
    except OSError as error:
        raise CubinetError(f"{nvcc} does not run ({error.strerror}). Repair it") from None
    if answer.returncode:
        raise CubinetError(f"{nvcc} does not run ({answer.stderr.strip()}). Repair it")
    if not (found := re.findall(pattern, answer.stdout)):
        raise CubinetError(f"{nvcc} {problem}. Repair it")
    return found
