"""What the three compile rules share: their attributes, and what follows from `deps`."""

load("//cuda_rules/private:paths.bzl", "package_folder")
load("//cuda_rules/private:providers.bzl", "CudaLibraryInfo")
load("//cuda_rules/private:selection.bzl", "select_gencodes")
load("//cuda_rules/private:support.bzl", "intersect", "supported_targets")
load("//cuda_rules/private/actions:environment.bzl", "CUDA_TOOLCHAIN")
load("//cuda_rules/private/actions:python.bzl", "PYTHON_TOOLCHAIN")

TOOLCHAINS = [CUDA_TOOLCHAIN, PYTHON_TOOLCHAIN]

COMPILE_ATTRS = {
    "archs": attr.string(doc = """What the sources support: bounds (`>=8.0, <10.0`) or gencodes
(`9.0a; 10.0f`). Intersected with `--cuda_archs`, and with the `archs` of `deps`."""),
    "copts": attr.string_list(doc = "nvcc flags for this target's sources."),
    "defines": attr.string_list(doc = "Macros, as `NAME` or `NAME=VALUE`. Dependents get them."),
    "deps": attr.label_list(doc = "`cuda_library` targets.", providers = [CudaLibraryInfo]),
    "gencode_copts": attr.string_list_dict(doc = """Further nvcc flags for the device passes of some
gencodes. Each key is written like `archs`."""),
    "gencodes": attr.string_dict(doc = """Serves an architecture of `--cuda_archs` by another gencode,
as in `{"10.0a": "10.0f"}`, where the toolkit has that. `""` leaves the architecture out."""),
    "hdrs": attr.label_list(doc = "Headers, of any extension.", allow_files = True),
    "host_copts": attr.string_list(doc = "Host compiler flags for this target's sources."),
    "includes": attr.string_list(doc = "`-I` folders, relative to the package."),
    "memory_mb": attr.int(doc = "The memory that one compile of this target needs, if unusual."),
    "system_includes": attr.string_list(doc = "`-isystem` folders, relative to the package."),
    "true_arch_list": attr.bool(doc = """Whether `__CUDA_ARCH_LIST__` is the build's own list, for
code outside CCCL that reads it. Any change of `--cuda_archs` then recompiles this target."""),
    "_archs": attr.label(default = "//cuda_rules:archs"),
    "_copt": attr.label(default = "//cuda_rules:copt"),
    "_links": attr.label(default = "//cuda_rules:links"),
}

OBJECT_ATTRS = {
    "arch_defines": attr.string_dict(doc = """Macros for this target's sources, each defined if the
target is built for one of the gencodes in its value, which is written like `archs`."""),
    "arch_srcs": attr.label_keyed_string_dict(doc = """Sources that are compiled only for the gencodes
in their value, and left out where none of them is asked for.""", allow_files = True),
    "host_only": attr.label_list(doc = """Those CUDA sources of `srcs` that have no kernel and no
device variable. They are not compiled for each gencode; one device pass checks the claim.""", allow_files = True),
    "linkopts": attr.string_list(doc = "Host compiler flags for the link."),
    "rdc": attr.bool(doc = """Whether device code is relocatable, so that it can call into other
sources. The module's link then includes a device link."""),
    "source_copts": attr.label_keyed_string_dict(doc = "Further nvcc flags for some of the sources.", allow_files = True),
    "srcs": attr.label_list(doc = """CUDA, C++, C and assembly sources, written or generated, and generated
folders of them. Any other file is a header that only this target sees.""", allow_files = True),
}

MATRIX_ATTRS = {
    "exclude_json": attr.string(doc = "The macro's `exclude`."),
    "installed_name": attr.string(doc = "The name in wheels and in Python, if not the target's."),
    "params_json": attr.string(doc = "The macro's `params`."),
    "prebuild_json": attr.string(doc = "The values of each parameter that are built."),
    "types": attr.string_dict(doc = "The C++ type that a parameter's string value stands for."),
}

def library_info(ctx, trees = [], units = []):
    """Joins a target's own headers and flags with those of its dependencies.

    Args:
      ctx: of a rule with `COMPILE_ATTRS`.
      trees: its own vendored trees.
      units: its own compiled sources.

    Returns:
      CudaLibraryInfo.
    """
    if ctx.attr.memory_mb < 0:
        fail("`memory_mb` is %d, but must be a positive number of megabytes" % ctx.attr.memory_mb)
    deps = [dep[CudaLibraryInfo] for dep in ctx.attr.deps]
    archs = supported_targets(ctx.attr.archs)
    for dep in deps:
        archs = intersect(archs, dep.archs)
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

def built_gencodes(ctx, info):
    """The gencodes that were asked for and that the target supports."""
    return select_gencodes(ctx, info.archs)

def installed_name(ctx):
    """The name by which Python asks for a kernel.

    Args:
      ctx: of a rule with `MATRIX_ATTRS`.

    Returns:
      The name, which also becomes a path in the wheels.
    """
    name = ctx.attr.installed_name or ctx.label.name
    if [part for part in name.split("/") if part in ("", ".", "..")]:
        fail("`installed_name` is %r, but must be usable as a file's name" % name)
    return name
