"""cuda_module."""

load("//cuda_rules/private:providers.bzl", "KernelInfo", "PartsInfo")
load("//cuda_rules/private:selection.bzl", "describe_selection", "link_sets", "wheel_gencodes")
load("//cuda_rules/private:variants.bzl", "encode_matrix", "is_identifier", "prebuilt_variants")
load("//cuda_rules/private/actions:environment.bzl", "compile_environment")
load("//cuda_rules/private/actions:job.bzl", "new_job")
load("//cuda_rules/private/actions:link.bzl", "link")
load("//cuda_rules/private/actions:object.bzl", "compile_object")
load("//cuda_rules/private/actions:scan.bzl", "write_recipe")
load(
    ":sources.bzl",
    "COMPILE_ATTRS",
    "MATRIX_ATTRS",
    "OBJECT_ATTRS",
    "TOOLCHAINS",
    "built_gencodes",
    "installed_name",
    "library_info",
)
load(":units.bzl", "scan_sources")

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

def _linked_files(unit, compiled, host, fatbin):
    files = {"fatbin": fatbin, "gaps": fatbin and compiled.gaps, "listing": unit.listing, "object": host}
    return {kind: file for kind, file in files.items() if file}

def _libraries(info):
    """The static libraries, each before those of its `deps`, and the shared ones."""
    by_name = {}
    for file in info.libs.to_list():
        if file.extension != "a" and ".so" not in file.basename:
            fail("`libs` has %s, but takes only archives (.a) and shared libraries (.so)" % file.short_path)
        if by_name.setdefault(file.basename, file) != file:
            fail("`libs` has both %s and %s; rename one" % (by_name[file.basename].short_path, file.short_path))
    files = by_name.values()
    return [f for f in reversed(files) if f.extension == "a"], [f for f in files if f.extension != "a"]

def _link_variant(ctx, module, variant, units, compiled, python, gencodes):
    objects = [dict(item.objects) for item in compiled]
    objects = [by_python.get(python) or by_python.get("") for by_python in objects]
    sources = {gencode.name: "compute_" + gencode.source for gencode in gencodes}
    artifacts, linked = [], {}
    for wheel, held in link_sets(gencodes, units, compiled).items():
        names, fatbins = held.gencodes, held.fatbins
        same = (tuple(names), held.ptx, str(held.arch_srcs)) if any(fatbins) or module.archives else ()
        if same not in linked:
            parts = [variant.name, python, wheel.removeprefix("jit_cache").lstrip("_-"), "so"]
            name = ".".join([part for part in parts if part])
            images = {image: sources[image] for image in names if same}
            files = [_linked_files(*each) for each in zip(units, compiled, objects, fatbins)]
            linked[same] = link(ctx, name, module, variant.params, files, images)
        artifacts.append(struct(
            file = linked[same][0],
            packed = linked[same][1],
            wheel = wheel,
            params = variant.params,
            gencodes = names,
            arch_srcs = held.arch_srcs,
            ptx = held.ptx,
            python = python,
        ))
    return artifacts

def _embeds(ctx):
    embeds = {}
    for target, symbol in ctx.attr.embeds.items():
        files = target.files.to_list()
        if len(files) != 1 or symbol in embeds or not is_identifier(symbol):
            fail("`embeds` maps a single file to a C identifier of its own, but %s has %d files and the name %r" %
                 (target.label, len(files), symbol))
        embeds[symbol] = files[0]
    return embeds

def _check_libraries(shared, gencodes):
    """The manifest will claim the module's gencodes for the code of its libraries too."""
    for wheel, names in wheel_gencodes(gencodes).items() if shared else []:
        for item in shared:
            lacking = [name for name in names if name not in dict(item.images).get(wheel, ())]
            if lacking:
                fail("%s is not compiled for %s; give its library the same `gencodes`, and any +PTX of `archs`" % (item.unit.path, lacking[0]))

def _impl(ctx):
    info = library_info(ctx)
    if ctx.attr.aten and ctx.attr.binding not in ("pybind11", "torch"):
        fail("`aten` needs the binding \"torch\" or \"pybind11\"")
    aten = ctx.attr.aten[PartsInfo].parts if ctx.attr.aten else []
    headers = aten + [p for p in ctx.attr._headers[PartsInfo].parts if not (aten and p.name == "torch")]
    trees = info.trees.to_list()
    environment = compile_environment(ctx, headers, trees)
    host_environments = _host_environments(ctx, headers, trees, environment)
    own = scan_sources(ctx, ctx.files.srcs, info, environment, ctx.attr.binding)
    shared = info.units.to_list()
    units = own + [item.unit for item in shared]
    if not units:
        fail("there is nothing to compile; put a .cu or .cpp file in `srcs`")
    embeds, requires = _embeds(ctx), dict(info.requires.to_list())
    archives, libs = _libraries(info)
    recipe = write_recipe(ctx, units, embeds = embeds, archives = archives, fields = {
        "binding": ctx.attr.binding,
        "exports": ctx.attr.exports,
        "libraries": [file.basename for file in libs],
        "linkopts": [flag for flags in reversed(info.linkopts.to_list()) for flag in flags],
        "requires": requires,
    })
    link_environment = compile_environment(ctx, [part for part in aten if part.name == "libstdcxx"])
    module = struct(recipe = recipe, embeds = embeds, archives = archives, libs = libs, environment = link_environment)
    gencodes = built_gencodes(ctx, info)
    _check_libraries(shared, gencodes)
    artifacts, records = [], []
    for variant in prebuilt_variants(ctx) if gencodes else []:
        jobs = [new_job(ctx, unit, variant, gencodes) for unit in own]
        compiled = [compile_object(ctx, job, environment, host_environments) for job in jobs]
        compiled += [item.compiled for item in shared]
        records += [file for item in compiled for file in item.records]
        for python in host_environments:
            artifacts += _link_variant(ctx, module, variant, units, compiled, python, gencodes)
    for part in headers:
        requires = requires | part.facts.get("requires", {})
    return [
        DefaultInfo(files = depset([a.file for a in artifacts if a.wheel == "jit_cache"])),
        OutputGroupInfo(records = records),
        KernelInfo(
            name = installed_name(ctx),
            artifacts = artifacts,
            binding = ctx.attr.binding,
            embeds = embeds | {file.basename: file for file in archives},
            exclude = json.decode(ctx.attr.exclude_json),
            facts = {"requires": requires},
            files = {},
            memory_mb = max([unit.memory_mb for unit in units]),
            params = json.decode(ctx.attr.params_json),
            recipe = recipe,
            sources = units,
            trees = trees,
            **describe_selection(ctx, info.archs, gencodes, units)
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
        "aten": attr.label(doc = """A `torch_headers` target. The sources may then use torch's whole C++
API, and the module loads with that release of torch alone.""", providers = [PartsInfo]),
        "binding": attr.string(doc = "How Python enters it.", values = _BINDINGS, mandatory = True),
        "embeds": attr.label_keyed_string_dict(doc = """Files of any rule, such as cubins, to place in
the module. The value `x` gives the C symbols `x` and `x_end`.""", allow_files = True),
        "exports": attr.string_list(doc = "Symbols to export beyond the binding's, or globs."),
        "_headers": attr.label(default = _binding_headers),
        "_pythons": attr.label(default = _python_headers),
    },
    provides = [KernelInfo],
    toolchains = TOOLCHAINS,
)

def cuda_module(name, params = {}, prebuild = {}, exclude = [], **kwargs):
    """One loadable shared object for each variant.

    Args:
      name: the name by which `Library.load` finds it.
      params: each parameter's values: strings, numbers or booleans. Every combination is a
        variant, and `<cubinet/params.h>` has its values as types and constants.
      prebuild: narrows parameters to the values that are built now. The JIT builds the others.
      exclude: dicts of values. A combination that has all the values of one is no variant.
      **kwargs: `srcs`, `deps`, `binding`, `archs`, `copts` and the rest; see docs/rules.md.
    """
    _cuda_module(name = name, **(encode_matrix(name, params, prebuild, exclude) | kwargs))
