"""The four ways to build. Each has a cache on the local disk, and a runner that can be replaced."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from pathlib import Path

import ninja

from benchmarks.sidebyside import measure, ninja_file, toolchain
from benchmarks.sidebyside.corpus import Corpus
from benchmarks.sidebyside.measure import Command, Sample

Wheels = dict[str, list[str]]
"""The gencodes of each jit-cache wheel."""
_STEP = re.compile(r"^  (Cuda\w+) +\d+ +(\d+) +\d+ +([\d.]+)$", re.MULTILINE)


class Contender(ABC):
    caches = True

    def __init__(self, folder: Path, original: Corpus) -> None:
        self.cache, self.runner = folder / "cache", folder / "runner"
        self.corpus = self._original = original
        self.cache.mkdir(parents=True)
        self.environment = {
            "HOME": str(self.runner),
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.defpath]),
        }
        self._used = False

    def new_runner(self, name: str = "runner") -> None:
        """A new checkout in the folder of that name, an empty build folder, and no server."""
        self.close()
        Command(["rm", "-rf", self.runner], self.cache, self.environment).run()
        self.runner = self.runner.with_name(name)
        self.environment["HOME"] = str(self.runner)
        self.corpus = self._original.copy(self.runner / "checkout")

    def build(self, wheels: Wheels) -> Sample:
        command, self._used = self.command(wheels), True
        sample, output = measure.measure(command, self.cache)
        self.check(output)
        sample.steps = {name: (int(n), float(time)) for name, n, time in _STEP.findall(output)}
        return sample

    def stop(self) -> None:
        if self._used and (command := self.stop_command()):
            measure.stop_servers(command)
        self._used = False

    def close(self) -> None:
        """Gives up the runner."""
        self.stop()

    def check(self, output: str) -> None:  # noqa: B027
        """Refuses a build that succeeded in another way than the one to be measured."""

    def replace_cache(self, snapshot: Path | None) -> None:
        self.stop()
        shutil.rmtree(self.cache)
        if snapshot:
            shutil.copytree(snapshot, self.cache, copy_function=os.link)
        self.cache.mkdir(exist_ok=True)

    @abstractmethod
    def command(self, wheels: Wheels) -> Command: ...

    @abstractmethod
    def built(self, wheel: str) -> list[Path]:
        """The files that hold one wheel's kernels."""

    def stop_command(self) -> Command | None:
        return None


class Cubinet(Contender):
    def new_runner(self, name: str = "runner") -> None:
        super().new_runner(name)
        store = toolchain.new_store(self.runner / "store")
        self.environment |= {"CUBINET_CACHE_DIR": str(store), "CUBINET_DISK_CACHE": str(self.cache)}

    def bazel(self, *arguments: str) -> Command:
        self._used = True
        launcher = [sys.executable, str(toolchain.CHECKOUT / "tools/bazel")]
        return Command([*launcher, *arguments], self.corpus.root, self.environment)

    def command(self, wheels: Wheels) -> Command:
        return self.bazel("build", *self.options(wheels))

    def options(self, wheels: Wheels) -> list[str]:
        """The library and cubin wheels too, since the modules do not load without the first."""
        return [
            "//:wheels",
            f"--cuda_archs={';'.join(g for gencodes in wheels.values() for g in gencodes)}",
            f"--output_groups=library,cubin,{','.join(wheels)}",
            f"--pybind11_pythons={toolchain.PYTHON}",
        ]

    def built(self, wheel: str) -> list[Path]:
        folders = [wheel, *(["cubin"] if wheel in ("jit_cache", "jit_cache_sm90a") else [])]
        root = self.corpus.root / "bazel-bin/wheels"
        return [path for folder in folders for path in root.glob(f"{folder}/*.whl")]

    def stop_command(self) -> Command:
        return self.bazel("shutdown")


class Ninja(Contender):
    caches = False

    def launcher(self) -> str:
        return ""

    def command(self, wheels: Wheels) -> Command:
        (folder := self.runner / "build").mkdir(exist_ok=True)
        ninja_file.write(folder, self.corpus.kernels(), wheels, self.launcher())
        program = Path(ninja.BIN_DIR, "ninja")
        return Command([program, f"-j{toolchain.CORES}"], folder, self.environment)

    def built(self, wheel: str) -> list[Path]:
        return [*self.runner.glob(f"build/wheels/{wheel}/*.whl")]


class Ccache(Ninja):
    caches = True

    def launcher(self) -> str:
        # Its memo of file digests lies in the second folder, and belongs to the runner.
        self.environment |= {"CCACHE_DIR": str(self.cache), "CCACHE_TEMPDIR": f"{self.runner}/tmp"}
        return shlex.quote(str(toolchain.peer("ccache")))


class Sccache(Ninja):
    caches = True

    def launcher(self) -> str:
        self.environment |= {
            "SCCACHE_DIR": str(self.cache),
            "SCCACHE_IDLE_TIMEOUT": "0",
            "SCCACHE_SERVER_UDS": f"\\x00cubinet-benchmark-{os.getpid()}",
        }
        return shlex.quote(str(toolchain.peer("sccache")))

    def command(self, wheels: Wheels) -> Command:
        build = super().command(wheels)
        if self._used:
            return build
        # Or the first compiles race to start it.
        script = f"{self.launcher()} --start-server && exec {shlex.join(map(str, build.words))}"
        return Command(["sh", "-c", script], build.folder, build.environment)

    def stop_command(self) -> Command:
        return Command([toolchain.peer("sccache"), "--stop-server"], self.runner, self.environment)


CONTENDERS: dict[str, type[Contender]] = {
    "cubinet": Cubinet,
    "ninja": Ninja,
    "sccache": Sccache,
    "ccache": Ccache,
}
