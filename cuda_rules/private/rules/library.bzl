"""The rule for headers and shared sources, such as `cuda_library`."""

load("@cubinet_toolchains//:graph.plans.bzl", "wheel_gencodes")
load("@cubinet_toolchains//:graph.values.bzl", "Compiled")
load("//cuda_rules/private:paths.bzl", "package_folder", "package_path")
load("//cuda_rules/private:providers.bzl", "CudaLibraryInfo")
load("//cuda_rules/private/actions:environment.bzl", "compile_environment")
load("//cuda_rules/private/actions:index.bzl", "index_tree")
load("//cuda_rules/private/actions:job.bzl", "SOLE_VARIANT", "new_job")
load("//cuda_rules/private/actions:pack.bzl", "deflate_tree")
load(":targets.bzl", "compile_attrs", "library_info", "new_target", "toolchains")
load(":units.bzl", "scan_sources")

def _tree(ctx, root):
    if not root.is_source or not root.owner.workspace_root:
        fail("`trees` has %s, which is not a folder of another repository; " % root.short_path +
             "list the files of your own repository in `hdrs`, with glob()")
    folders = [package_folder(ctx.label, f) for f in ctx.attr.includes + ctx.attr.system_includes]
    inside = [f[len(root.path) + 1:] or "." for f in folders if (f + "/").startswith(root.path + "/")]
    index = index_tree(ctx, root, package_path(root), inside)
    return struct(root = root, index = index, deflated = deflate_tree(ctx, root))

def _impl(ctx, vendor):
    trees = [_tree(ctx, root) for root in ctx.files.trees]
    target = new_target(ctx, vendor, trees)
    environment = compile_environment(target.toolchain, trees = target.info.trees.to_list())
    sources = scan_sources(target, ctx.files.srcs, environment)
    units, outputs = [], []
    wheels = tuple(wheel_gencodes(target.choices).items())
    for unit in sources.units:
        records = []
        job = new_job(target, unit, SOLE_VARIANT, {"": environment}, records)
        compiled = target.pipeline.compile_source(job) if unit.plan.choices else Compiled()
        outputs += [file for _, file in compiled.objects + compiled.fatbins[:1]]
        units.append(struct(unit = unit, compiled = compiled, records = tuple(records), wheels = wheels))
    return [DefaultInfo(files = depset(outputs)), sources, library_info(ctx, vendor, trees, units) if units else target.info]

def library_rule(vendor):
    """Makes the rule for a vendor."""
    return rule(
        doc = "Headers, and sources that are compiled once for all the modules that depend on them.",
        implementation = lambda ctx: _impl(ctx, vendor),
        attrs = compile_attrs(vendor, objects = True) | {
            "libs": attr.label_list(doc = """Static libraries (`.a`), which may hold relocatable device code, and
shared libraries that another package ships. A shared one's name must be its soname: `libnccl.so.2`.""", allow_files = True),
            "requires": attr.string_dict(doc = """The oldest usable version of each Python distribution that
modules need at run time. The loader passes over a module where one is older or absent."""),
            "trees": attr.label_list(doc = """Vendored folders of another repository, such as CUTLASS.
Each enters a compile whole, as one input, and any change in it changes the keys.""", allow_files = True),
        },
        provides = [CudaLibraryInfo],
        toolchains = toolchains(vendor),
    )
