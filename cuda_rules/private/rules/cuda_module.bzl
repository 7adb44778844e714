"""cuda_module."""

load("//cuda_rules/private:providers.bzl", "KernelInfo", "PartsInfo")
load("//cuda_rules/private:variants.bzl", "encode_matrix", "prebuilt_variants")
load("//cuda_rules/private/actions:environment.bzl", "compile_environment")
load("//cuda_rules/private/actions:job.bzl", "new_job")
load("//cuda_rules/private/actions:link.bzl", "link")
load("//cuda_rules/private/actions:object.bzl", "compile_object", "wheel_gencodes")
load("//cuda_rules/private/actions:scan.bzl", "write_recipe")
load(
    ":sources.bzl",
    "COMPILE_ATTRS",
    "MATRIX_ATTRS",
    "OBJECT_ATTRS",
    "TOOLCHAINS",
    "built_gencodes",
    "has_device_code",
    "library_info",
    "scan_sources",
)

_BINDINGS = ["c", "pybind11", "torch", "tvm_ffi"]

def _host_environments(ctx, headers, trees, environment):
    """Only the host pass is repeated for each Python."""
    if ctx.attr.binding != "pybind11":
        return {"": environment}
    fixed = [part for part in headers if part.name != "cpython"]
    return {
        python.facts["version"]: compile_environment(ctx, fixed + [python], trees)
        for python in ctx.attr._pythons[PartsInfo].parts
    }

def _link_variant(ctx, recipe, variant, compiled, python, gencodes):
    objects = [dict(item.objects) for item in compiled]
    objects = [by_python.get(python) or by_python[""] for by_python in objects]
    artifacts, linked = [], {}
    for wheel, names in wheel_gencodes(gencodes).items():
        fatbins = [dict(item.fatbins).get(wheel) for item in compiled]
        same = tuple(names) if any(fatbins) else ()
        if same not in linked:
            name = ".".join([part for part in [variant.name, python, wheel[10:], "so"] if part])
            linked[same] = link(ctx, name, recipe, variant.params, objects, fatbins)
        artifacts.append(struct(
            file = linked[same],
            wheel = wheel,
            params = variant.params,
            gencodes = names,
            python = python,
        ))
    return artifacts

def _impl(ctx):
    info = library_info(ctx)
    headers, trees = ctx.attr._headers[PartsInfo].parts, info.trees.to_list()
    environment = compile_environment(ctx, headers, trees)
    host_environments = _host_environments(ctx, headers, trees, environment)
    own = scan_sources(ctx, ctx.files.srcs, info, environment, ctx.attr.binding)
    shared = info.units.to_list()
    units = own.values() + [item.unit for item in shared]
    if not units:
        fail("there is nothing to compile; put a .cu or .cpp file in `srcs`")
    recipe = write_recipe(ctx, units, {
        "binding": ctx.attr.binding,
        "exports": ctx.attr.exports,
        "linkopts": [flag for flags in reversed(info.linkopts.to_list()) for flag in flags],
    })
    gencodes = built_gencodes(ctx, info)
    artifacts, records = [], []
    for variant in prebuilt_variants(ctx) if gencodes else []:
        compiled = []
        for source, unit in own.items():
            job = new_job(ctx, unit, variant, gencodes)
            device = has_device_code(ctx, source)
            compiled.append(compile_object(ctx, job, device, environment, host_environments))
        compiled += [item.compiled for item in shared]
        records += [file for item in compiled for file in item.records]
        for python in host_environments:
            artifacts += _link_variant(ctx, recipe, variant, compiled, python, gencodes)
    return [
        DefaultInfo(files = depset([a.file for a in artifacts if a.wheel == "jit_cache"])),
        OutputGroupInfo(records = records),
        KernelInfo(
            name = ctx.label.name,
            artifacts = artifacts,
            binding = ctx.attr.binding,
            facts = {"requires": {k: v for p in headers for k, v in p.facts.get("requires", {}).items()}},
            files = {},
            params = json.decode(ctx.attr.params_json),
            recipe = recipe,
            sources = [unit.tree for unit in units],
            supports = info.archs,
            trees = trees,
        ),
    ]

# These defaults depend on the binding, so that a build fetches only the headers that it uses.
def _binding_headers(binding):
    return Label("@cubinet_toolchains//:" + (binding if binding in _BINDINGS else "c"))

def _python_headers(binding):
    return Label("@cubinet_toolchains//:pythons") if binding == "pybind11" else None

_cuda_module = rule(
    doc = "One loadable shared object for each variant. Use the macro `cuda_module`.",
    implementation = _impl,
    attrs = COMPILE_ATTRS | OBJECT_ATTRS | MATRIX_ATTRS | {
        "binding": attr.string(doc = "How Python enters it.", values = _BINDINGS, mandatory = True),
        "exports": attr.string_list(doc = "Symbols to export beyond the binding's, or globs."),
        "_headers": attr.label(default = _binding_headers),
        "_pythons": attr.label(default = _python_headers),
    },
    provides = [KernelInfo],
    toolchains = TOOLCHAINS,
)

def cuda_module(name, params = {}, prebuild = {}, **kwargs):
    """One loadable shared object for each variant.

    Args:
      name: the name by which `Library.load` finds it.
      params: each parameter's values: strings, numbers or booleans. Every combination is a
        variant, and `<cubinet/params.h>` has its values as types and constants.
      prebuild: narrows parameters to the values that are built now. The JIT builds the others.
      **kwargs: `srcs`, `deps`, `binding`, `archs`, `copts` and the rest; see docs/rules.md.
    """
    _cuda_module(name = name, **(encode_matrix(name, params, prebuild) | kwargs))
