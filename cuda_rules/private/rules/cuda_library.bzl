"""cuda_library."""

load("//cuda_rules/private:paths.bzl", "package_folder", "package_path")
load("//cuda_rules/private:providers.bzl", "CudaLibraryInfo")
load("//cuda_rules/private:selection.bzl", "wheel_gencodes")
load("//cuda_rules/private/actions:environment.bzl", "compile_environment")
load("//cuda_rules/private/actions:index.bzl", "index_tree")
load("//cuda_rules/private/actions:job.bzl", "new_job")
load("//cuda_rules/private/actions:object.bzl", "compile_object")
load("//cuda_rules/private/actions:pack.bzl", "deflate_tree")
load(
    ":sources.bzl",
    "COMPILE_ATTRS",
    "OBJECT_ATTRS",
    "TOOLCHAINS",
    "built_gencodes",
    "library_info",
)
load(":units.bzl", "scan_sources")

_SOLE_VARIANT = struct(name = "default", params = {})

def _tree(ctx, root):
    if not root.is_source or not root.owner.workspace_root:
        fail("`trees` has %s, which is not a folder of another repository; " % root.short_path +
             "list the files of your own repository in `hdrs`, with glob()")
    folders = [package_folder(ctx.label, f) for f in ctx.attr.includes + ctx.attr.system_includes]
    inside = [f[len(root.path) + 1:] or "." for f in folders if (f + "/").startswith(root.path + "/")]
    index = index_tree(ctx, root, package_path(root), inside)
    return struct(root = root, index = index, deflated = deflate_tree(ctx, root))

def _impl(ctx):
    trees = [_tree(ctx, root) for root in ctx.files.trees]
    info = library_info(ctx, trees)
    environment = compile_environment(ctx, trees = info.trees.to_list())
    gencodes = built_gencodes(ctx, info)
    units, outputs = [], []
    images = tuple([(wheel, tuple(names)) for wheel, names in wheel_gencodes(gencodes).items()])
    for unit in scan_sources(ctx, ctx.files.srcs, info, environment):
        job = new_job(ctx, unit, _SOLE_VARIANT, gencodes)
        compiled = compile_object(ctx, job, environment, {"": environment})
        outputs += [file for _, file in compiled.objects + compiled.fatbins[:1]]
        units.append(struct(unit = unit, compiled = compiled, images = images))
    return [DefaultInfo(files = depset(outputs)), library_info(ctx, trees, units) if units else info]

cuda_library = rule(
    doc = "Headers, and sources that are compiled once for all the modules that depend on them.",
    implementation = _impl,
    attrs = COMPILE_ATTRS | OBJECT_ATTRS | {
        "libs": attr.label_list(doc = """Static libraries (`.a`), which may hold relocatable device code, and
shared libraries that another package ships. A shared one's name must be its soname: `libnccl.so.2`.""", allow_files = True),
        "requires": attr.string_dict(doc = """The oldest usable version of each Python distribution that
modules need at run time. The loader passes over a module where one is older or absent."""),
        "trees": attr.label_list(doc = """Vendored folders of another repository, such as CUTLASS.
Each enters a compile whole, as one input, and any change in it changes the keys.""", allow_files = True),
    },
    provides = [CudaLibraryInfo],
    toolchains = TOOLCHAINS,
)
