"""What the rules that compile share: their attributes, and what follows from `deps`."""

load("//cuda_rules/private:paths.bzl", "package_folder")
load("//cuda_rules/private:providers.bzl", "CudaLibraryInfo", "GencodesInfo", "KernelInfo")
load("//cuda_rules/private/actions:step.bzl", "PYTHON_TOOLCHAIN")

_COMPILE_ATTRS = {
    "archs": attr.string(doc = """The architectures that the sources support: bounds (`>=8.0, <10.0`)
or a list (`9.0a; 10.0f`). The target is built for those that the build asks for and `deps` support."""),
    "copts": attr.string_list(doc = "Flags of the GPU compiler, for this target's sources."),
    "defines": attr.string_list(doc = "Macros, as `NAME` or `NAME=VALUE`. Targets that depend on this one get them too."),
    "deps": attr.label_list(doc = "Library targets.", providers = [CudaLibraryInfo]),
    "gencode_copts": attr.string_list_dict(doc = """Further flags for the device passes of some
architectures. Each key is written like `archs`."""),
    "gencodes": attr.string_dict(doc = """Serves an architecture that the build asks for by another,
as in `{"10.0a": "10.0f"}`, where the toolkit has that. `""` leaves the architecture out."""),
    "hdrs": attr.label_list(doc = "Headers, of any extension.", allow_files = True),
    "host_copts": attr.string_list(doc = "Flags of the host compiler, for this target's sources."),
    "includes": attr.string_list(doc = "`-I` folders, relative to the package."),
    "memory_mb": attr.int(doc = "The megabytes that one compile of this target needs, if that is more than usual."),
    "system_includes": attr.string_list(doc = "`-isystem` folders, relative to the package."),
    "_links": attr.label(default = "//cuda_rules:links"),
}

_OBJECT_ATTRS = {
    "arch_defines": attr.string_dict(doc = """Macros for this target's sources. Each is defined if the
target is built for one of the architectures in its value, which is written like `archs`."""),
    "arch_srcs": attr.label_keyed_string_dict(doc = """Sources that are compiled only for the architectures
in their value, and left out where none of those is asked for.""", allow_files = True),
    "host_only": attr.label_list(doc = """Those GPU sources of `srcs` that have no kernel and no
device variable. They are not compiled for each gencode; one device pass checks the claim.""", allow_files = True),
    "linkopts": attr.string_list(doc = "Flags of the host compiler, for the link."),
    "rdc": attr.bool(doc = """Whether device code is relocatable, so that it can call into other
sources. The module's link then includes a device link."""),
    "source_copts": attr.label_keyed_string_dict(doc = "Further flags of the GPU compiler, for some of the sources.", allow_files = True),
    "srcs": attr.label_list(doc = """GPU, C++, C and assembly sources, written or generated, and generated
folders of them. Any other file is a header that only this target sees.""", allow_files = True),
}

_MATRIX_ATTRS = {
    "exclude_json": attr.string(doc = "The macro's `exclude`, as JSON."),
    "installed_name": attr.string(doc = "The name in wheels and in Python, if it is not the target's."),
    "params_json": attr.string(doc = "The macro's `params`, as JSON."),
    "prebuild_json": attr.string(doc = "The values of each parameter that are built, as JSON."),
    "types": attr.string_dict(doc = "The C++ type that a parameter's string value stands for."),
}

def compile_attrs(vendor, objects = False, matrix = False):
    """The attributes of a rule.

    Args:
      vendor: see `//cuda_rules:vendor.bzl`.
      objects: whether the rule makes host objects.
      matrix: whether it has variants.

    Returns:
      A dict.
    """
    return _COMPILE_ATTRS | vendor.attrs | (_OBJECT_ATTRS if objects else {}) | (_MATRIX_ATTRS if matrix else {})

def toolchains(vendor):
    """The toolchain types of a rule that compiles for a vendor."""
    return [vendor.toolchain_type, PYTHON_TOOLCHAIN]

def new_target(ctx, vendor, trees = []):
    """Gathers what all actions of a target depend on.

    Args:
      ctx: the context of a rule with `compile_attrs`.
      vendor: see `//cuda_rules:vendor.bzl`.
      trees: its own vendored trees.

    Returns:
      A struct with `ctx`, the `vendor` and its `pipeline` and `toolchain`, what the build has
      `asked` for, the target's `choices` of that, its `replaced` architectures, and its `info`.
    """
    info, asked = library_info(ctx, vendor, trees), ctx.attr._archs[GencodesInfo].asked
    replaced = vendor.pipeline.parse_replacements(ctx.attr.gencodes)
    return struct(
        asked = asked,
        choices = vendor.pipeline.select(asked, replaced, info.archs),
        ctx = ctx,
        info = info,
        pipeline = vendor.pipeline,
        replaced = replaced,
        toolchain = ctx.toolchains[vendor.toolchain_type],
        vendor = vendor,
    )

def library_info(ctx, vendor, trees = [], units = []):
    """Joins a target's own headers and flags with those of its dependencies.

    Args:
      ctx: the context of a rule with `compile_attrs`.
      vendor: see `//cuda_rules:vendor.bzl`.
      trees: its own vendored trees.
      units: its own compiled sources.

    Returns:
      CudaLibraryInfo.
    """
    if ctx.attr.memory_mb < 0:
        fail("`memory_mb` is %d, but must be a positive number of megabytes" % ctx.attr.memory_mb)
    deps = [dep[CudaLibraryInfo] for dep in ctx.attr.deps]
    archs = vendor.pipeline.parse_range(ctx.attr.archs, "archs")
    for dep in deps:
        archs = vendor.pipeline.intersect(archs, dep.archs)
    if not archs:
        fail("no architecture suits both `archs` and the `archs` of `deps`; widen one")
    own = {
        "defines": ctx.attr.defines,
        "headers": ctx.files.hdrs,
        "includes": [package_folder(ctx.label, folder) for folder in ctx.attr.includes],
        "libs": getattr(ctx.files, "libs", []),
        "linkopts": [tuple(getattr(ctx.attr, "linkopts", []))],
        "quote_includes": [ctx.label.workspace_root or "."],
        "requires": getattr(ctx.attr, "requires", {}).items(),
        "system_includes": [package_folder(ctx.label, f) for f in ctx.attr.system_includes],
        "trees": trees,
        "units": units,
    }

    # A target's own folders come first, so that its headers override those of its dependencies,
    # and its own macros come last, for the same reason.
    return CudaLibraryInfo(archs = archs, **{
        field: depset(
            items,
            transitive = [getattr(dep, field) for dep in deps],
            order = "preorder" if field.endswith("includes") else "postorder",
        )
        for field, items in own.items()
    })

def kernel_info(target, units, **fields):
    """Describes a kernel for `kernel_wheels`.

    Args:
      target: from `new_target`, for a rule that has variants.
      units: all the sources that it is made of.
      **fields: the other fields of KernelInfo.

    Returns:
      KernelInfo.
    """
    ctx, arch_of = target.ctx, target.pipeline.arch_of
    name = ctx.attr.installed_name or ctx.label.name
    if [word for word in name.split("/") if word in ("", ".", "..")]:
        fail("`installed_name` is %r, but must be usable as a file's name" % name)
    return KernelInfo(
        arch_srcs = {unit.plan.path: unit.plan.supports for unit in units if unit.plan.optional},
        build = ctx.attr._archs[GencodesInfo],
        exclude = json.decode(ctx.attr.exclude_json),
        gencodes = target.replaced,
        made_from = {c.gencode: arch_of(c.source) for c in target.choices if arch_of(c.source) != arch_of(c.gencode)},
        memory_mb = max([unit.memory_mb for unit in units]),
        name = name,
        params = json.decode(ctx.attr.params_json),
        sources = units,
        supports = target.info.archs,
        trees = target.info.trees.to_list(),
        **fields
    )
