"""Libraries that pip builds by their own `setup.py`: under `cubinet wrap`, and with the peers."""

from __future__ import annotations

import os
import re
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.sidebyside import published, toolchain
from benchmarks.sidebyside.contenders import Ccache, Contender, Cubinet, Ninja, Sccache, Wheels
from benchmarks.sidebyside.corpus import Corpus
from benchmarks.sidebyside.measure import Command
from cubinet.core.errors import CubinetError

SCENARIOS = ("cold", "warm", "elsewhere", "add-gencode")
_CUBINET = (sys.executable, "-m", "cubinet")
_EXTENSION = {
    "setup.py": """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

modules = [CUDAExtension("small", ["module.cpp", "scale.cu"])]
setup(name="small", version="1", ext_modules=modules, cmdclass={"build_ext": BuildExtension})
""",
    "module.cpp": """
#include <torch/csrc/utils/pybind.h>
void scale(at::Tensor x);
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("scale", scale); }
""",
    "scale.cu": """
#include <ATen/core/Tensor.h>
__global__ void twice(float* x) { x[blockIdx.x] *= 2; }
void scale(at::Tensor x) { twice<<<x.numel(), 1>>>(x.data_ptr<float>()); }
""",
}


@dataclass(frozen=True)
class Library(Corpus):
    """No scenario edits its sources."""

    machine: Path = Path()
    """The folder in which its stack is installed."""
    variables: dict[str, str] = field(default_factory=dict)
    last_gencode: str = ""
    """If its `setup.py` lists the gencodes itself, the text after which one is added."""

    def pip_wheel(self, runner: Path, wheels: Wheels, environment: dict[str, str]) -> Command:
        """Each runner has the virtual environment in its own folder."""
        (gencodes,) = wheels.values()
        if self.last_gencode and self.further_gencode in gencodes:
            number = self.further_gencode.replace(".", "")
            flags = f'; cc_flag += ["-gencode", "arch=compute_{number},code=sm_{number}"]'
            self.replace("setup.py", self.last_gencode, self.last_gencode + flags)
        (runner / "tmp").mkdir(exist_ok=True)
        own = published.variables(runner / "venv", self.machine / "cuda", toolchain.cxx())
        own |= {"TMPDIR": f"{runner}/tmp", "TORCH_CUDA_ARCH_LIST": ";".join(gencodes)}
        words = ["pip", "wheel", "--no-build-isolation", "--no-deps", "--wheel-dir=dist", "."]
        return Command(words, self.root, environment | own | self.variables)


def extension(root: Path) -> Library:
    root.mkdir()
    for name, text in _EXTENSION.items():
        (root / name).write_text(text)
    return Library(root, ["8.0", "9.0"], "8.6", machine=_machine(root, published.TORCH_2_7))


def causal_conv1d(root: Path) -> Library:
    package = published.CAUSAL_CONV1D
    return Library(
        package.unpack(root),
        ["7.5", "8.0", "8.7", "9.0"],
        "8.9",
        machine=_machine(root, package.stack),
        variables=package.variables,
        last_gencode='cc_flag.append("arch=compute_87,code=sm_87")',
    )


def gsplat(root: Path) -> Library:
    package = published.GSPLAT
    machine = _machine(root, package.stack)
    return Library(package.unpack(root), ["8.0", "9.0"], "8.6", machine=machine)


def _machine(root: Path, stack: published.Stack) -> Path:
    stack.install(folder := root.with_name("machine"))
    return folder


class _Pip(Contender):
    """What the contenders have in common. One virtual environment moves from runner to runner."""

    corpus: Library

    def new_runner(self, name: str = "runner") -> None:
        super().new_runner(name)
        (self.corpus.machine / "venv").rename(self.runner / "venv")

    def close(self) -> None:
        super().close()
        if (self.runner / "venv").exists():
            (self.runner / "venv").rename(self.corpus.machine / "venv")

    def built(self, wheel: str) -> list[Path]:
        return [*self.corpus.root.glob("dist/*.whl")]


class Wrapped(_Pip, Cubinet):
    def command(self, wheels: Wheels) -> Command:
        pip = self.corpus.pip_wheel(self.runner, wheels, self.environment)
        return Command([*_CUBINET, "wrap", "--", *pip.words], pip.folder, pip.environment)

    def check(self, output: str) -> None:
        if not re.search(r"took (\d+) of \1 compile", output):
            raise CubinetError(f"cubinet wrap left compiles to the build:\n{output[-6000:]}")

    def stop_command(self) -> Command:
        workspace = self.runner / "store/wrap/0"
        return Command([*_CUBINET, "bazel", "shutdown"], workspace, self.environment)


class Plain(_Pip, Ninja):
    def command(self, wheels: Wheels) -> Command:
        launcher = self.launcher()
        pip = self.corpus.pip_wheel(self.runner, wheels, self.environment)
        if not launcher:
            return pip
        # torch takes one word for the host compiler, so a link with its name leads to the cache.
        cxx, link = toolchain.cxx(), self.runner / "links" / toolchain.cxx().name
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(shlex.split(launcher)[0])
        # With the last three, the two caches leave the runner's folder out of their keys.
        own = {
            "CXX": str(link),
            "PATH": os.pathsep.join([pip.environment["PATH"], str(cxx.parent)]),
            "PYTORCH_NVCC": f"{launcher} {pip.environment['CUDA_HOME']}/bin/nvcc",
            "CCACHE_BASEDIR": str(self.runner),
            "CCACHE_NOHASHDIR": "1",
            "SCCACHE_BASEDIRS": str(self.runner),
        }
        return Command(pip.words, pip.folder, {**pip.environment, **own})


class WithSccache(Sccache, Plain):
    pass


class WithCcache(Ccache, Plain):
    pass


CONTENDERS: dict[str, type[Contender]] = {
    "cubinet": Wrapped,
    "ninja": Plain,
    "sccache": WithSccache,
    "ccache": WithCcache,
}
