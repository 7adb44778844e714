"""The steps of some variants: the JIT's twin of `cuda_rules/private/actions`."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from os.path import join

from cubinet.core import keys, support
from cubinet.core.action import Arguments
from cubinet.core.gencodes import Gencode, toolkit_targets
from cubinet.core.recipe import Unit
from cubinet.jit.compiler import Compiler
from cubinet.jit.sources import Sources

_OUTPUTS = {
    "ptx": ("ptx", "stub", "log", "facts", "reads"),
    "cubin": ("cubin", "log", "resources"),
    "front": ("translation", "log", "reads"),
    "host": ("object", "log", "reads"),
    "fatbin": ("gaps",),
    "link": ("output", "reads"),
}


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    """Starts the names of its files. Steps with equal arguments have one name, and run once."""
    arguments: Arguments
    needs: tuple[Step, ...]

    def __getitem__(self, argument: str) -> str:
        return str(self.arguments[argument])

    def closure(self) -> dict[str, Step]:
        """This step, and all that must run before it."""
        before = {name: step for need in self.needs for name, step in need.closure().items()}
        return before | {self.name: self}


@dataclass(frozen=True)
class Graph:
    compiler: Compiler
    sources: Sources
    params: keys.Params
    gencodes: list[Gencode]
    folder: str

    def final(self) -> tuple[Step, str]:
        """The variant's last step, and the file that it makes."""
        recipe = self.sources.recipe
        if not recipe.binding:
            (gencode,) = self.gencodes
            step = self._image(0, gencode)
            return step, step[step["step"]]
        hosts, fatbins = zip(*map(self._object, range(len(recipe.units))), strict=True)
        arguments = self.compiler.arguments(headers=recipe.aten) | {
            "params": dict(self.params),
            "recipe": self.sources.recipe_file,
            "units": list(map(_linked, hosts, fatbins)),
            "images": {str(gencode): f"compute_{gencode.target}" for gencode in self.gencodes},
            "embeds": self.sources.embeds,
            "archives": self.sources.archives,
            "libraries": self.sources.libraries,
            # NVIDIA's wheels have lib/, where their nvcc looks in lib64/.
            "library_folders": [f"{self.compiler.tools.cuda.mount}/lib"],
        }
        link = self._step("link", arguments, *filter(None, hosts + fatbins))
        return link, link["output"]

    def _object(self, number: int) -> tuple[Step | None, Step | None]:
        if not (gencodes := self._gencodes(number)):
            return None, None
        job = self._job(number, source=True)
        if not self._unit(number).has_device_code:
            return self._step("host", job), None
        ptx = {gencode: self._ptx(number, gencode) for gencode in gencodes}
        images = {str(gencode): self._image(number, gencode) for gencode in gencodes}
        highest, front = ptx[gencodes[-1]], self._step("front", job)
        halves = {"stub": highest["stub"], "translation": front["translation"]}
        # The fatbin need not wait for the host pass, so `ninja.warnings` reads the logs.
        arguments = self._job(number) | {
            "images": {name: step[step["step"]] for name, step in images.items()},
            "sources": {str(gencode): step["gencode"] for gencode, step in ptx.items()},
            "stubs": {f"sm_{gencode.target}": step["stub"] for gencode, step in ptx.items()},
            "host_stub": highest["stub"],
            "logs": {},
        }
        fatbin = join(self.folder, f"{keys.digest_value(arguments)[:16]}.fatbin")
        return (
            self._step("host", job | halves, highest, front),
            self._step("fatbin", arguments | {"fatbins": {fatbin: [*images]}}, *images.values()),
        )

    def _ptx(self, number: int, gencode: Gencode) -> Step:
        arguments = {"gencode": f"compute_{gencode.target}"}
        return self._step("ptx", self._job(number, source=True) | arguments)

    def _image(self, number: int, gencode: Gencode) -> Step:
        ptx = self._ptx(number, gencode)
        if gencode.ptx:
            return ptx
        arguments = {"gencode": str(gencode), "source_gencode": ptx["gencode"], "ptx": ptx["ptx"]}
        return self._step("cubin", self._job(number) | arguments, ptx)

    def _unit(self, number: int) -> Unit:
        return self.sources.recipe.units[number]

    def _gencodes(self, number: int) -> list[Gencode]:
        return self._serving(self._unit(number).supports)

    def _serving(self, supports: list[str]) -> list[Gencode]:
        cuda, nvcc = self.compiler.toolchain.version, f"{self.compiler.folders['cuda']}/bin/nvcc"
        return support.serve(supports, self.gencodes, cuda, toolkit_targets(cuda, nvcc))

    def _job(self, number: int, *, source: bool = False) -> Arguments:
        unit = self._unit(number)
        job: Arguments = self.compiler.arguments(headers=source and bool(unit.binding)) | {
            "unit": asdict(unit),
            "params": dict(self.params) if unit.parametric else {},
            "arch_list": [f"compute_{gencode.target}" for gencode in self._gencodes(number)],
            "build_archs": list(map(str, self.gencodes)),
            "arch_defines": [
                define for define, targets in unit.arch_defines.items() if self._serving(targets)
            ],
        }
        if source:
            job["tree"] = self.sources.trees[number]
            job["mounts"] |= self.sources.mounts[number]
        return job

    def _step(self, kind: str, arguments: Arguments, *needs: Step) -> Step:
        name = f"{kind}-{keys.digest_value(arguments)[:16]}"
        outputs = {output: join(self.folder, f"{name}.{output}") for output in _OUTPUTS[kind]}
        return Step(name, {"step": kind, **arguments, **outputs}, needs)


def _linked(host: Step | None, fatbin: Step | None) -> dict[str, str]:
    """What the link gets of one unit."""
    files = {"object": host["object"]} if host else {}
    if fatbin:
        files |= {"fatbin": next(iter(fatbin.arguments["fatbins"])), "gaps": fatbin["gaps"]}
    return files
