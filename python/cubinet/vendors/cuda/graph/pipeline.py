"""The stages of a CUDA build, and how they feed one another. It is a `Pipeline`."""

from typing import Any, NamedTuple

from cubinet.graph.values import Compiled, Job, Stage
from cubinet.vendors.cuda.graph import gencodes, languages, selection, support

NAME = "cuda"
TITLE = "CUDA"
LOCAL_VERSION = "cu"
COMPILER = "bin/nvcc"
LIBRARY_FINDER = "cuda-pathfinder>=1.2"

_STEPS = "vendors.cuda.compile.steps."
_CODE = {"ptx": "ptx", "stub": "stub", "log": "log"}
# The memory is enough for a source with CUB or torch headers. CUTLASS needs `memory_mb`.
SCAN = Stage(_STEPS + "scan", "CudaScan", {})
_PTX = Stage(_STEPS + "ptx", "CudaPtx", _CODE, 1024, True)
_CUBIN = Stage(_STEPS + "cubin", "CudaCubin", {"cubin": "cubin", "log": "log"}, 512)
_FRONT = Stage(_STEPS + "front", "CudaFront", {"translation": "cpp.z", "log": "log"}, 1024, True)
_HOST = Stage(_STEPS + "host", "CudaHost", {"object": "o", "log": "log"}, 1024, True)
_HOST_ALONE = Stage(_STEPS + "host", "CudaHost", {"object": "o"}, 1024, True)
_CHECK = Stage(_STEPS + "check", "CudaCheck", {"gaps": "gaps"})
_FATBIN = Stage(_STEPS + "fatbin", "CudaFatbin", {"fatbin": "fatbin"})
_CHECKED_FATBIN = Stage(_STEPS + "fatbin", "CudaFatbin", _FATBIN.outputs | _CHECK.outputs)
LINK = Stage(_STEPS + "link", "CudaLink", {})
OBJECT = Stage(_STEPS + "object", "CudaObject", {"object": "o", "log": "log", "reads": "d"})
DESCRIBE = Stage(_STEPS + "describe", "CudaDescribe", {})
STAGES = [_PTX, _CUBIN, _FRONT, _HOST, _CHECK, _FATBIN]

arch_of = gencodes.arch_of
spelled = gencodes.spelled
is_gencode = gencodes.is_gencode
is_ptx = gencodes.is_ptx
order = gencodes.order
source_languages = languages.languages
ask = selection.ask
alone = selection.alone
is_near = selection.is_near
parse_replacements = selection.parse_replacements
select = selection.select
serve = selection.serve
source_values = selection.source_values
describe = support.describe
intersect = support.intersect
listed = support.listed
parse_range = support.parse_range
source_range = support.source_range


class _Device(NamedTuple):
    """Files, by gencode."""

    images: dict[str, Any]
    stubs: dict[str, Any]
    logs: dict[str, Any]


def compile_images(job: Job) -> tuple[dict[str, Any], dict[str, Any]]:
    """The images of a source that has no host side, and the logs of their passes."""
    device = _compile_device(job)
    return device.images, device.logs


def compile_source(job: Job) -> Compiled:
    """All that the link needs of one source."""
    sources = {"sources": job.scanned}
    if not job.plan.has_device_code:
        alone = {p: job.run(_HOST_ALONE, "host" + p, sources, python=p) for p in job.pythons}
        return Compiled(tuple((python, host["object"]) for python, host in alone.items()))
    device = _compile_device(job)
    # nvcc would use the highest gencode's stub. Under a name without that gencode, the host object
    # stays cached when the list changes.
    stub = job.alias(device.stubs[max(device.stubs, key=order)], "host.stub")
    objects, logs = [], {}
    for python in job.pythons:
        front = job.run(_FRONT, "front" + python, sources, python=python)
        # It gets neither the source nor its headers, so an edit to a kernel's body stops before it.
        halves = {"sources": front["translation"], "stub": stub}
        host = job.run(_HOST, "host" + python, halves, python=python)
        objects.append((python, host["object"]))
        logs = {"front": front["log"], "host": host["log"]}
    checked = {"stubs": device.stubs, "logs": logs | device.logs if job.shows_warnings else {}}
    fatbins, gaps = _join(job, device.images, checked)
    return Compiled(tuple(objects), tuple((n, fatbins[held]) for n, held in job.plan.sets), gaps)


def _compile_device(job: Job) -> _Device:
    device, codes = _Device({}, {}, {}), {}
    for choice in job.plan.choices:
        gencode, source = choice.gencode, choice.source
        if source not in codes:
            made = job.run(_PTX, source, {"sources": job.scanned}, {"gencode": source}, source)
            codes[source], device.stubs[source] = made["ptx"], made["stub"]
            device.logs[source] = made["log"]
        if is_ptx(gencode):
            device.images[gencode] = codes[source]
        elif gencode not in device.images:
            values = {"gencode": gencode, "source_gencode": source}
            made = job.run(_CUBIN, gencode, {"ptx": codes[source]}, values, gencode)
            device.images[gencode], device.logs[gencode] = made["cubin"], made["log"]
    return device


def _join(job: Job, images: dict[str, Any], checked: dict[str, Any]) -> tuple[dict[Any, Any], Any]:
    """The fatbin of each distinct set of gencodes, and the file of gaps.

    Each fatbin is its own action, so that only those of the wheels asked for are made. The only
    fatbin of a source also does the check, which saves an action.
    """
    names = {held: name for name, held in reversed(job.plan.sets)}
    made_from = {choice.gencode: choice.source for choice in job.plan.choices}
    stage, shared = (_CHECKED_FATBIN, checked) if len(names) == 1 else (_FATBIN, {})
    fatbins, made = {}, {}
    for held, name in names.items():
        inputs = shared | {"images": {gencode: images[gencode] for gencode in held}}
        made = job.run(stage, name, inputs, {"made_from": {g: made_from[g] for g in held}})
        fatbins[held] = made["fatbin"]
    return fatbins, (made if shared else job.run(_CHECK, "check", checked))["gaps"]
