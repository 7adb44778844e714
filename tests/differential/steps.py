"""Runs the real pipeline in this process, with the locked toolchain and without Bazel."""

import functools
import json
import tempfile
from importlib import import_module
from pathlib import Path

from cubinet.build import arguments
from cubinet.core.recipe import Unit
from cubinet.graph import links, plans
from cubinet.graph.values import Job, Toolkit
from cubinet.provision import parts
from cubinet.vendors.cuda.graph import gencode_list, gencodes, pipeline

_SCRATCH = tempfile.TemporaryDirectory(prefix="cubinet-indexes-")
TOOLKIT = Toolkit("13.0", gencodes.toolkit_archs("13.0"))


def run(step, fields):
    module = import_module(f"cubinet.{step}")
    module.run(arguments.typed(module.Arguments, json.loads(json.dumps(fields))))


@functools.cache
def toolchain():
    """The arguments that every step gets, and the indexes of the two parts."""
    (cuda, cuda_lock), (gcc, gcc_lock) = parts.builtin("cuda-13.0"), parts.builtin("gcc-13")
    tools = {name: f"_cubinet/host/{gcc_lock.facts[name]}" for name in ("cxx", "nm")}
    indexes = {
        str(root): index(root, includes, f"{_SCRATCH.name}/{root.name}")
        for root, includes in [(cuda, cuda_lock.facts["includes"]), (gcc, [])]
    }
    return {
        "toolchain": {"compiler": "_cubinet/cuda/bin/nvcc", **TOOLKIT._asdict(), **tools},
        "mounts": {"_cubinet/cuda": str(cuda), "_cubinet/host": str(gcc)},
    }, indexes


def index(root, includes, output):
    run("build.steps.index", {"root": str(root), "includes": includes, "output": output})
    return output


def plain_gcc():
    folder, lock = parts.builtin("gcc-13")
    return folder / lock.facts["cxx"]


def scanned(out, source, headers, trees=(), **fields):
    """Scans a source below the current folder. Returns the arguments of its job, and its file."""
    shared, indexes = toolchain()
    Path(out).mkdir(parents=True, exist_ok=True)
    own = {tree: index(tree, ["."], f"{out}/index{n}") for n, tree in enumerate(trees)}
    language = {"cu": "cu", "c": "c"}.get(source.rpartition(".")[2], "c++")
    fields = {"language": language, "quote_includes": ["."], **fields}
    unit = vars(Unit(":k", source, TOOLKIT.archs, trees=dict.fromkeys(trees, ""), **fields))
    shared = shared | {"mounts": shared["mounts"] | {tree: tree for tree in trees}}
    outputs = {"scanned": {source: f"{out}/scanned"}, "output": f"{out}/recipe"}
    inputs = {"units": {source: unit}, "paths": [source, *headers], "indexes": indexes | own}
    run(pipeline.SCAN.step, shared | inputs | outputs)
    return shared | {"unit": unit}, f"{out}/scanned"


def module(out, sources, headers=(), archs=("80",), linkopts=(), exports=(), **fields):
    """Builds a module with the binding `c`. Returns its path, and what the passes said."""
    asked, compiled = pipeline.ask(gencode_list.parse(";".join(archs)), TOOLKIT), []
    for number, source in enumerate(sources):
        job, file = scanned(f"{out}/{number}", source, headers, **fields)
        plan, values = plans.plan_source(pipeline, asked, asked.choices, job["unit"])
        stage = functools.partial(_stage, f"{out}/{number}", job | values)
        compiled.append((plan, pipeline.compile_source(Job(plan, file, [""], stage, _same, False))))
    recipe = {"binding": "c", "linkopts": list(linkopts), "exports": list(exports)}
    scans, nothing = [f"{out}/{n}/recipe" for n in range(len(sources))], {"embeds": {}}
    outputs = {"output": f"{out}/recipe", "archives": []}
    run("build.steps.key", {"paths": scans, "recipe": recipe, **nothing, **outputs})

    def link(wheel, made_from, files):
        own = {"files": files, "made_from": made_from, "output": f"{out}/module.so"}
        plain = {"recipe": f"{out}/recipe", "params": {}, "archives": {}, "libraries": []}
        return toolchain()[0] | nothing | plain | own

    fat = links.link_variant(pipeline, asked.choices, compiled, "", False, link)[0]
    run(pipeline.LINK.step, fat.outputs)
    return Path(out, "module.so"), "".join(log.read_text() for log in Path(out).glob("*/*.log"))


def _same(file, name):
    return file


def _stage(out, job, stage, name, inputs, values=(), gencode="", python=""):
    outputs = {kind: f"{out}/{name}.{end}" for kind, end in stage.outputs.items()}
    run(stage.step, job | inputs | dict(values) | outputs)
    return outputs
