"""CudaLink: host objects and fatbins to a module."""

from __future__ import annotations

import os
import re

from cubinet.build import linker, tools
from cubinet.build.sandbox import WORK
from cubinet.core.recipe import Unit
from cubinet.vendors.cuda.compile import device_link, flags, nvcc, trial_link

Arguments = linker.Arguments

_INPUTS = f"{WORK}/inputs.o"
_CCCL_NAMESPACE = re.compile(r"(CUB|THRUST|_V)_\d+_SM_?\d")
# The folder of each library in NVIDIA's PyPI packages for CUDA 12. From 13 on they share one.
_NVIDIA = {
    "cublas": "cublas",
    "cublasLt": "cublas",
    "cudart": "cuda_runtime",
    "curand": "curand",
    "nvrtc": "cuda_nvrtc",
}


def run(arguments: Arguments) -> None:
    with linker.enter(arguments) as link:
        hosts = {_add_object(link, n, *item): item for n, item in enumerate(link.compiled)}
        link.objects += hosts
        symbols = link.symbols(*hosts)
        device_link.add_fatbins(link, hosts, symbols)
        link.bind(symbols)
        words = [*flags.for_link(link.recipe.units), "--shared", "--no-device-link", _INPUTS]
        plan = nvcc.dry_run(link.sandbox, arguments.toolchain, [*words, "-o", linker.MODULE], {})
        theirs = tools.replaced(plan["host-link"], _INPUTS, link.inputs())
        link.options += _run_paths(theirs, arguments.toolchain.version)
        command = link.completed(theirs)
        trial_link.check_launches(link, command, hosts, symbols)
        link.finish(command)


def _add_object(link: linker.Linker, number: int, unit: Unit, files: linker.Files) -> str:
    """A source of `arch_srcs` gets its own copy of CUB's and Thrust's inline functions.

    Under nvcc their namespace tells its gencodes apart. Here the linker could otherwise give
    another source this one's copy, whose kernels lack that source's images.
    """
    host = link.sandbox.link(f"{WORK}/{number}/{os.path.basename(unit.source)}.o", files.object)
    if not (unit.only_for and files.fatbin):
        return host
    if not (shared := list(filter(_CCCL_NAMESPACE.search, link.symbols(host).merged))):
        return host
    link.sandbox.write(f"{host}.names", "".join(f"{name} {name}.{number}\n" for name in shared))
    objcopy = link.arguments.toolchain.objcopy
    link.sandbox.run([objcopy, f"--redefine-syms={host}.names", host, f"{host}.own.o"])
    return f"{host}.own.o"


def _run_paths(command: list[str], cuda: str) -> list[str]:
    """Lets a module in site-packages find NVIDIA's packages, whoever loads it."""
    major = cuda.partition(".")[0]
    names = re.findall(r"[ ,]-l[ :]?(?:lib)?(\w+)", " ".join(command))
    folders = {_NVIDIA[n] if major == "12" else f"cu{major}" for n in names if n in _NVIDIA}
    paths = [
        f"-rpath=$ORIGIN/{'../' * depth}nvidia/{folder}/lib"
        for folder in sorted(folders)
        for depth in range(1, 5)
    ]
    return ["--enable-new-dtags", *paths] if paths else []
