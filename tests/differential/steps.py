"""Runs the real steps in this process, with the locked toolchain and without Bazel."""

import functools
import tempfile
from dataclasses import asdict
from pathlib import Path

from cubinet.compile.steps import cubin, fatbin, front, host, index, key, link, ptx, scan
from cubinet.core.gencodes import toolkit_targets
from cubinet.core.recipe import Unit
from cubinet.provision import parts

_SCRATCH = tempfile.TemporaryDirectory(prefix="cubinet-indexes-")


@functools.cache
def toolchain():
    """The arguments that every step gets, and the indexes of the two parts."""
    (cuda, cuda_lock), (gcc, gcc_lock) = parts.builtin("cuda-13.0"), parts.builtin("gcc-13")
    tools = {name: f"_cubinet/host/{gcc_lock.facts[name]}" for name in ("cxx", "nm")}
    indexes = [f"{_SCRATCH.name}/{name}" for name in ("cuda", "gcc")]
    index.run({"root": str(cuda), "includes": cuda_lock.facts["includes"], "output": indexes[0]})
    index.run({"root": str(gcc), "includes": [], "output": indexes[1]})
    return {
        "toolchain": {"nvcc": "_cubinet/cuda/bin/nvcc", "version": "13.0", **tools},
        "mounts": {"_cubinet/cuda": str(cuda), "_cubinet/host": str(gcc)},
    }, indexes


def plain_gcc():
    folder, lock = parts.builtin("gcc-13")
    return folder / lock.facts["cxx"]


def scanned(out, source, headers, trees=(), **fields):
    """Scans a source below the current folder. Returns the arguments of its job."""
    shared, indexes = toolchain()
    Path(out).mkdir(parents=True, exist_ok=True)
    own = [f"{out}/index{number}" for number in range(len(trees))]
    for tree, output in zip(trees, own, strict=True):
        index.run({"root": tree, "includes": ["."], "output": output})
    language = {"cu": "cu", "c": "c"}.get(source.rpartition(".")[2], "c++")
    fields = {"language": language, "quote_includes": ["."], **fields}
    unit = Unit(":k", source, toolkit_targets("13.0"), trees=dict.fromkeys(trees, ""), **fields)
    mounts = shared["mounts"] | {tree: tree for tree in trees}
    job = shared | {"mounts": mounts, "unit": asdict(unit), "tree": f"{out}/tree"}
    outputs = {"output": job["tree"], "ambient": f"{out}/ambient"}
    scan.run(job | outputs | {"paths": [source, *headers], "indexes": indexes + own})
    return job


def module(out, sources, headers=(), archs=("80",), linkopts=(), exports=(), **fields):
    """Builds a module with the binding `c`. Returns its path, and what the passes said."""
    jobs, units, said = [], [], ""
    for number, source in enumerate(sources):
        jobs.append(scanned(f"{out}/{number}", source, headers, **fields))
        units.append(_compile(Path(f"{out}/{number}"), jobs[-1], archs))
        said += "".join(log.read_text() for log in Path(f"{out}/{number}").glob("*.log"))
    listed = [{"unit": job["unit"], "tree": job["tree"], "indexes": {}} for job in jobs]
    recipe = {"binding": "c", "linkopts": list(linkopts), "exports": list(exports)}
    key.run({"units": listed, "recipe": recipe, "output": f"{out}/recipe"})
    images = {f"sm_{arch}": f"compute_{arch}" for arch in archs}
    outputs = {"recipe": f"{out}/recipe", "output": f"{out}/module.so"}
    link.run(toolchain()[0] | outputs | {"units": units, "images": images})
    return Path(outputs["output"]), said


def _compile(out, job, archs):
    def run(step, name, kinds, **arguments):
        files = {kind: str(out / f"{name}.{kind}") for kind in kinds.split()}
        step.run(job | files | arguments)
        return files

    if job["unit"]["language"] != "cu":
        return run(host, "host", "object")
    stubs, images = {}, {}
    for arch in archs:
        virtual, real = f"compute_{arch}", f"sm_{arch}"
        code = run(ptx, virtual, "ptx stub log facts", gencode=virtual)
        inputs = {"gencode": real, "source_gencode": virtual, "ptx": code["ptx"]}
        stubs[real] = code["stub"]
        images[real] = run(cubin, real, "cubin log resources", **inputs)["cubin"]
    inputs = {"translation": run(front, "front", "translation log")["translation"]}
    inputs |= {"stub": code["stub"], "tree": str(out / "ambient")}
    compiled = run(host, "host", "object log", **inputs)
    sources = {name: name.replace("sm", "compute") for name in images}
    inputs = {"images": images, "sources": sources, "stubs": stubs, "host_stub": code["stub"]}
    joined = run(fatbin, "all", "gaps", **inputs, logs={}, fatbins={f"{out}/fatbin": [*images]})
    return {"object": compiled["object"], "fatbin": f"{out}/fatbin", **joined}
