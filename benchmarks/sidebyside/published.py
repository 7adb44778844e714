"""Source packages from PyPI, and the torch and toolkit with which their own builds run."""

from __future__ import annotations

import os
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.sidebyside import toolchain
from benchmarks.sidebyside.measure import Command
from cubinet.provision import parts, sdists

_BUILD_TOOLS = (
    *("ninja==1.13.2", "numpy==2.6.0", "packaging==26.4", "pip==26.3.1"),
    *("setuptools==84.2.1", "wheel==0.48.0"),
)


def uv(*words: str | Path) -> None:
    Command([sys.executable, "-m", "uv", *words], Path.cwd(), os.environ).run()


@dataclass(frozen=True)
class Stack:
    """A release of torch, with the toolkit that its wheel on PyPI was built for."""

    torch: str
    cuda: str

    def environment(self, venv: Path, *requirements: str | Path) -> None:
        """Makes a virtual environment that still works after it is moved."""
        uv("venv", "--relocatable", "--python", toolchain.locked_python(), venv)
        wanted = [f"torch=={self.torch}", *_BUILD_TOOLS, *requirements]
        uv("pip", "install", "--compile-bytecode", "--python", venv / "bin/python", *wanted)

    def install(self, folder: Path) -> None:
        """Makes `venv` and `cuda` in a folder, the second laid out as by NVIDIA's installer.

        torch's headers need more libraries than the locked toolkit has. Those come from the wheels
        that torch depends on.
        """
        self.environment(folder / "venv")
        home = shutil.copytree(parts.builtin(f"cuda-{self.cuda}")[0], folder / "cuda")
        target = Path("targets/x86_64-linux")
        for name, real in {"include": "include", "lib64": "lib"}.items():
            (home / name).symlink_to(target / real)
            for file in folder.glob(f"venv/lib/*/site-packages/nvidia/*/{real}/*.*"):
                for link in {file.name, "".join(file.name.partition(".so")[:2])}:
                    if file.is_file() and not (home / name / link).exists():
                        os.link(file, home / name / link)


TORCH_2_7 = Stack("2.7.1", "12.6")
"""gsplat and flash-attn ask for C++17, which the headers of the latest torch refuse."""


@dataclass(frozen=True)
class Package:
    pin: str
    sha256: str
    stack: Stack
    variables: dict[str, str] = field(default_factory=dict)
    """They make its build compile, and not download a wheel."""

    def unpack(self, root: Path) -> Path:
        sdists.unpack(self.pin, self.sha256, root)
        return root


CAUSAL_CONV1D = Package(
    "causal-conv1d==1.7.0",
    "3202758494eaa7b597ce1c282dfa188889506bfcb92cad3c407d26736bfcd32b",
    TORCH_2_7,
    {"CAUSAL_CONV1D_FORCE_BUILD": "TRUE"},
)
GSPLAT = Package(
    "gsplat==1.5.3", "343f080c470e891ba3c697c03bdf0952cb982d1d535fdc24adb23c2cb4fba906", TORCH_2_7
)


def variables(venv: Path, cuda: Path, cxx: Path) -> dict[str, str]:
    """Those of a machine that builds with such an environment and toolkit."""
    return {
        "CC": str(cxx),
        "CUDA_HOME": str(cuda),
        "CXX": str(cxx),
        "MAX_JOBS": str(toolchain.CORES),
        "PATH": os.pathsep.join([f"{venv}/bin", f"{cuda}/bin", os.defpath]),
    }
