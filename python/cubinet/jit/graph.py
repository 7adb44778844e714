"""Turns a variant into steps for ninja, by the same pipeline from which Bazel makes its actions."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from os.path import join
from typing import Any

from cubinet.build.arguments import Fields
from cubinet.core import keys, wheel_names
from cubinet.graph import links, plans
from cubinet.graph.values import Compiled, Job, Stage
from cubinet.jit.compiler import Compiler
from cubinet.jit.sources import Sources


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    """Starts the names of its files. Steps with equal arguments have one name, and run once."""
    title: str
    """Its pass, for warnings."""
    arguments: Fields
    needs: tuple[Step, ...]

    def closure(self) -> dict[str, Step]:
        """This step, and all that must run before it."""
        before = {name: step for need in self.needs for name, step in need.closure().items()}
        return before | {self.name: self}


@dataclass(frozen=True)
class Graph:
    compiler: Compiler
    sources: Sources
    params: keys.Params
    folder: str
    _makers: dict[str, Step] = field(default_factory=dict)

    def final(self, gencodes: list[str]) -> tuple[Step, str]:
        """The variant's last step, and the file that it makes."""
        pipeline, recipe = self.compiler.tools.pipeline, self.sources.recipe
        made_from = {gencode: pipeline.alone(gencode).source for gencode in gencodes}
        asked, jobs = pipeline.ask(made_from, self.compiler.toolkit), []
        for number, unit in enumerate(recipe.units):
            plan, values = plans.plan_source(pipeline, asked, asked.choices, vars(unit))
            values |= {"unit": vars(unit), "params": dict(self.params) if unit.parametric else {}}
            run = partial(self._compile, number, values)
            jobs.append(Job(plan, self.sources.scanned[number], [""], run, lambda f, _: f, False))
        if not recipe.binding:
            file = pipeline.compile_images(jobs[0])[0][gencodes[0]]
            return self._makers[file], file
        compiled = [
            (job.plan, pipeline.compile_source(job) if job.plan.choices else Compiled())
            for job in jobs
        ]
        modules = links.link_variant(
            pipeline, asked.choices, compiled, "", bool(recipe.archives), self._link
        )
        file = next(m.outputs["output"] for m in modules if m.wheel == wheel_names.FAT)
        return self._makers[file], file

    def _compile(
        self,
        number: int,
        shared: Fields,
        stage: Stage,
        name: str,
        inputs: Fields,
        values: Fields | None = None,
        gencode: str = "",
        python: str = "",
    ) -> dict[str, str]:
        binding = stage.reads_headers and bool(shared["unit"]["binding"])
        arguments = self.compiler.arguments(headers=binding) | shared | inputs | (values or {})
        outputs = stage.outputs
        if stage.reads_headers:
            arguments["mounts"] |= self.sources.mounts[number]
            outputs = outputs | {"reads": "reads"}
        return self._step(stage, name, arguments, inputs, outputs)

    def _link(self, wheel: str, made_from: dict[str, str], files: list[Fields]) -> dict[str, str]:
        sources, tools = self.sources, self.compiler.tools
        arguments = self.compiler.arguments(headers=sources.recipe.aten) | {
            "params": dict(self.params),
            "recipe": sources.recipe_file,
            "files": files,
            "made_from": made_from,
            "embeds": sources.embeds,
            "archives": sources.archives,
            "libraries": sources.libraries,
            # A toolkit from wheels has lib/, where its compiler looks in lib64/.
            "library_folders": [f"{tools.toolkit.mount}/lib"],
        }
        outputs = {"output": "so", "reads": "linked"}
        return self._step(tools.pipeline.LINK, "link", arguments, files, outputs)

    def _step(
        self, stage: Stage, title: str, arguments: Fields, inputs: Any, outputs: dict[str, str]
    ) -> dict[str, str]:
        arguments["step"] = stage.step
        name = f"{stage.mnemonic}-{keys.digest_value(arguments)[:16]}"
        paths = {kind: join(self.folder, f"{name}.{end}") for kind, end in outputs.items()}
        needs = {self._makers[file]: None for file in _files(inputs) if file in self._makers}
        step = Step(name, title, arguments | paths, tuple(needs))
        self._makers.update(dict.fromkeys(paths.values(), step))
        return paths


def _files(inputs: Any) -> list[str]:
    if isinstance(inputs, str):
        return [inputs]
    items = inputs.values() if isinstance(inputs, dict) else inputs
    return [file for item in items for file in _files(item)]
