"""The files that each action runs. No other Python file is part of its cache key.

`cubinet/__init__.py` is in no list: it belongs to the loader, and in an action `cubinet` is a
namespace package.
"""

_CORE = ["core/action.py", "core/errors.py"]
_RECIPE = ["core/folder.py", "core/keys.py", "core/recipe.py", "core/scanned.py"]
_NVCC = _RECIPE + ["core/gencodes.json", "core/gencodes.py", "core/support.py"] + [
    "compile/%s.py" % name
    for name in ["commands", "flags", "identity", "mirror", "nvcc", "params", "reads", "toolchain"]
]
_JOB = _NVCC + ["compile/arch_list.py", "compile/includes.py", "compile/job.py"]
_DEVICE = _JOB + ["compile/device.py", "compile/stub.py"]
_LAUNCHES = ["compile/launches.py", "compile/stub.py"]
_SUMMARY = ["compile/macros.py", "compile/summary.py"]
_ARCHIVE = ["core/deflated.py", "pack/archive.py"]
_WHEEL = _RECIPE + _ARCHIVE + ["core/manifest.py", "pack/project.py"]

_IMPORTS = {
    "clangd.steps.describe": _JOB + ["clangd/dialect.py", "compile/lookup.py"],
    "clangd.steps.write": [],
    "compile.steps.cubin": _JOB + ["compile/resources.py"],
    "compile.steps.fatbin": _JOB + _LAUNCHES + ["compile/diagnostics.py"],
    "compile.steps.front": _JOB + ["compile/front.py"],
    "compile.steps.host": _DEVICE + ["compile/diagnostics.py", "compile/front.py", "compile/launches.py"],
    "compile.steps.index": _SUMMARY + ["compile/includes.py", "core/keys.py"],
    "compile.steps.key": _RECIPE,
    "compile.steps.link": _NVCC + _LAUNCHES + [
        "compile/aten.py",
        "compile/device_link.py",
        "compile/embedding.py",
        "compile/glue/aten.cc",
        "compile/glue/pybind11.cc",
        "compile/glue/torch.cc",
        "compile/linker.py",
        "compile/namespaces.py",
        "compile/symbols.py",
        "core/deflated.py",
    ],
    "compile.steps.ptx": _DEVICE,
    "compile.steps.scan": _JOB + _SUMMARY + ["compile/lookup.py", "compile/reach.py", "compile/search.py"],
    "compile.steps.torch_version": [],
    "compile.steps.warnings": ["compile/diagnostics.py"],
    "pack.steps.deflate": ["core/deflated.py", "core/keys.py"],
    "pack.steps.deliver": [],
    "pack.steps.layout": _WHEEL + ["pack/split.py"],
    "pack.steps.library": _WHEEL,
    "pack.steps.metadata": ["pack/steps/project.py"],
    "pack.steps.mirror": _ARCHIVE,
    "pack.steps.project": [],
    "pack.steps.provider": _WHEEL + ["core/gencodes.json", "core/gencodes.py", "core/support.py", "pack/split.py"],
    "pack.steps.unpack": _ARCHIVE,
}

STEPS = {
    step: ["cubinet/" + path for path in _CORE + imports + [step.replace(".", "/") + ".py"]]
    for step, imports in _IMPORTS.items()
}
