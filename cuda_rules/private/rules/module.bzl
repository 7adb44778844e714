"""The rule for loadable modules, such as `cuda_module`."""

load("@cubinet_toolchains//:core.versions.bzl", "stricter")
load("@cubinet_toolchains//:core.wheel_names.bzl", "FAT")
load("@cubinet_toolchains//:graph.links.bzl", "link_variant")
load("@cubinet_toolchains//:graph.plans.bzl", "wheel_gencodes")
load("@cubinet_toolchains//:graph.values.bzl", "Compiled")
load("//cuda_rules/private:providers.bzl", "KernelInfo", "PartsInfo")
load("//cuda_rules/private:variants.bzl", "is_identifier", "prebuilt_variants")
load("//cuda_rules/private/actions:environment.bzl", "compile_environment")
load("//cuda_rules/private/actions:job.bzl", "new_job")
load("//cuda_rules/private/actions:link.bzl", "new_linker")
load("//cuda_rules/private/actions:scan.bzl", "write_recipe")
load(":binding.bzl", "BINDING_ATTRS", "binding_headers", "later_stable_abi")
load(":targets.bzl", "compile_attrs", "kernel_info", "new_target", "toolchains")
load(":units.bzl", "scan_sources")

def _environments(target, headers):
    """That of the scan and the device passes, and one for each Python that needs a host pass."""
    trees, pythons = target.info.trees.to_list(), target.ctx.attr._pythons
    fixed = [part for part in headers if part.name != "cpython"]
    return {"": compile_environment(target.toolchain, headers, trees)} | {
        python.facts["version"]: compile_environment(target.toolchain, fixed + [python], trees)
        for python in (pythons[PartsInfo].parts if pythons else [])
    }

def _libraries(info):
    """The static libraries by name, each before those of its `deps`, and the shared ones."""
    by_name = {}
    for file in info.libs.to_list():
        if file.extension != "a" and ".so" not in file.basename:
            fail("`libs` has %s, but takes only archives (.a) and shared libraries (.so)" % file.short_path)
        if by_name.setdefault(file.basename, file) != file:
            fail("`libs` has both %s and %s; rename one" % (by_name[file.basename].short_path, file.short_path))
    files = by_name.values()
    return {f.basename: f for f in reversed(files) if f.extension == "a"}, [f for f in files if f.extension != "a"]

def _embeds(ctx):
    embeds = {}
    for target, symbol in ctx.attr.embeds.items():
        files = target.files.to_list()
        if len(files) != 1 or symbol in embeds or not is_identifier(symbol):
            fail("`embeds` maps a single file to a C identifier of its own, but %s has %d files and the name %r" %
                 (target.label, len(files), symbol))
        embeds[symbol] = files[0]
    return embeds

def _check_libraries(shared, choices):
    """The manifest will claim the module's gencodes for the code of its libraries too."""
    for wheel, gencodes in wheel_gencodes(choices).items() if shared else []:
        for item in shared:
            for gencode in [g for g in gencodes if g not in dict(item.wheels).get(wheel, ())]:
                fail("%s is not compiled for %s; give its library the same `gencodes`, and any +PTX of `archs`" % (item.unit.plan.path, gencode))

def _variant(target, module, variant, own, shared, environments, records):
    """Declares the actions of one variant, and gives its artifacts."""
    sources = [
        (unit.plan, target.pipeline.compile_source(new_job(target, unit, variant, environments, records)) if unit.plan.choices else Compiled())
        for unit in own
    ] + [(item.unit.plan, item.compiled) for item in shared]
    return [
        struct(
            file = linked.outputs["output"],
            packed = linked.outputs["deflated"],
            wheel = linked.wheel,
            params = variant.params,
            gencodes = linked.gencodes,
            arch_srcs = linked.arch_srcs,
            ptx = linked.ptx,
            python = python,
            torch = variant.torch,
        )
        for python in [python for python in environments if python] or [""]
        for linked in link_variant(target.pipeline, target.choices, sources, python, bool(module.archives), new_linker(target, module, variant, python))
    ]

def _impl(ctx, vendor):
    target = new_target(ctx, vendor)
    releases, shared = binding_headers(ctx), target.info.units.to_list()
    environments = {torch: _environments(target, headers) for torch, headers in releases.items()}
    headers = releases.values()[-1]
    embeds, requires = _embeds(ctx), dict(target.info.requires.to_list())
    if later_stable_abi(ctx.attr.stable_abi):
        requires = stricter(requires, {"torch": ctx.attr.stable_abi})
    archives, libs = _libraries(target.info)
    fields = {
        "binding": ctx.attr.binding,
        "exports": ctx.attr.exports,
        "libraries": [file.basename for file in libs],
        "linkopts": [flag for flags in reversed(target.info.linkopts.to_list()) for flag in flags],
        "requires": requires,
    }
    sources = scan_sources(target, ctx.files.srcs, environments.values()[-1][""], None if shared or embeds or archives else fields)
    units = sources.units + [item.unit for item in shared]
    if not units:
        fail("there is nothing to compile; put a .%s or .cpp file in `srcs`" % vendor.language)
    module = struct(
        archives = archives,
        embeds = embeds,
        environment = compile_environment(target.toolchain, [part for part in headers if part.name == "libstdcxx"]),
        libs = libs,
        recipe = sources.recipe or write_recipe(ctx, units, fields, embeds, archives),
        units = units,
    )
    _check_libraries(shared, target.choices)
    artifacts, records = [], [file for item in shared for file in item.records]
    for variant in prebuilt_variants(ctx) if target.choices else []:
        for torch in releases:
            own = struct(name = variant.name + (torch and ".torch" + torch), params = variant.params, torch = torch)
            artifacts += _variant(target, module, own, sources.units, shared, environments[torch], records)
    for part in headers:
        requires = stricter(requires, part.facts.get("requires", {}))
    return [
        DefaultInfo(files = depset([artifact.file for artifact in artifacts if artifact.wheel == FAT])),
        OutputGroupInfo(records = records),
        sources,
        kernel_info(target, units, artifacts = artifacts, binding = ctx.attr.binding, embeds = embeds | archives, files = {}, recipe = module.recipe, requires = requires, torches = [torch for torch in releases if torch]),
    ]

def module_rule(vendor):
    """Makes the rule for a vendor. A macro must set its variants, by `encode_matrix`."""
    return rule(
        doc = "One loadable shared object for each variant.",
        implementation = lambda ctx: _impl(ctx, vendor),
        attrs = compile_attrs(vendor, objects = True, matrix = True) | BINDING_ATTRS | {
            "embeds": attr.label_keyed_string_dict(doc = """Files of any rule, such as cubins, to place in
the module. The value `x` gives the C symbols `x` and `x_end`.""", allow_files = True),
            "exports": attr.string_list(doc = "Symbols to export beyond the binding's, or globs for them."),
        },
        provides = [KernelInfo],
        toolchains = toolchains(vendor),
    )
