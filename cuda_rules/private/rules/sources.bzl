"""What the three compile rules share: their attributes, and the way from `srcs` to units."""

load("//cuda_rules/private:gencodes.bzl", "supported_targets")
load("//cuda_rules/private:paths.bzl", "mirror_path", "package_folder")
load("//cuda_rules/private:providers.bzl", "CudaLibraryInfo", "FlagInfo", "GencodesInfo")
load("//cuda_rules/private/actions:environment.bzl", "CUDA_TOOLCHAIN")
load("//cuda_rules/private/actions:python.bzl", "PYTHON_TOOLCHAIN")
load("//cuda_rules/private/actions:scan.bzl", "scan")

TOOLCHAINS = [CUDA_TOOLCHAIN, PYTHON_TOOLCHAIN]
_SOURCES = ["cu", "cc", "cpp", "cxx"]

COMPILE_ATTRS = {
    "archs": attr.string(doc = """What the sources support: bounds (`>=8.0, <10.0`) or gencodes
(`9.0a; 10.0f`). Intersected with `--cuda_archs`, and with the `archs` of `deps`."""),
    "copts": attr.string_list(doc = "nvcc flags for this target's sources."),
    "defines": attr.string_list(doc = "Macros, as `NAME` or `NAME=VALUE`. Dependents get them."),
    "deps": attr.label_list(doc = "`cuda_library` targets.", providers = [CudaLibraryInfo]),
    "hdrs": attr.label_list(doc = "Headers, of any extension.", allow_files = True),
    "host_copts": attr.string_list(doc = "Host compiler flags for this target's sources."),
    "includes": attr.string_list(doc = "`-I` folders, relative to the package."),
    "memory_mb": attr.int(doc = "The memory that one compile of this target needs, if unusual."),
    "system_includes": attr.string_list(doc = "`-isystem` folders, relative to the package."),
    "true_arch_list": attr.bool(doc = """Whether `__CUDA_ARCH_LIST__` is the build's own list, for
code outside CCCL that reads it. Any change of `--cuda_archs` then recompiles this target."""),
    "_archs": attr.label(default = "//cuda_rules:archs"),
    "_copt": attr.label(default = "//cuda_rules:copt"),
}

OBJECT_ATTRS = {
    "host_only": attr.label_list(doc = """Those `.cu` files of `srcs` that have no kernel and no
device variable. They are not compiled for each gencode; one device pass checks the claim.""", allow_files = [".cu"]),
    "linkopts": attr.string_list(doc = "Host compiler flags for the link."),
    "srcs": attr.label_list(doc = """`.cu`, `.cc`, `.cpp` and `.cxx` sources, written or generated.
Any other file is a header that only this target sees.""", allow_files = True),
}

MATRIX_ATTRS = {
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
    deps = [dep[CudaLibraryInfo] for dep in ctx.attr.deps]
    archs = supported_targets(ctx.attr.archs)
    for dep in deps:
        archs = [target for target in archs if target in dep.archs]
    if not archs:
        fail("no architecture suits both `archs` and the `archs` of `deps`; widen one")
    own = {
        "defines": ctx.attr.defines,
        "headers": ctx.files.hdrs,
        "includes": [package_folder(ctx.label, folder) for folder in ctx.attr.includes],
        "linkopts": [tuple(getattr(ctx.attr, "linkopts", []))],
        "quote_includes": [ctx.label.workspace_root or "."],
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
    return [g for g in ctx.attr._archs[GencodesInfo].gencodes if g.source in info.archs]

def has_device_code(ctx, source):
    """Whether a source needs the device passes."""
    return source.extension == "cu" and source not in getattr(ctx.files, "host_only", [])

def scan_sources(ctx, files, info, environment, binding = ""):
    """Scans a target's own sources.

    Args:
      ctx: of a rule with `COMPILE_ATTRS`.
      files: its sources and private headers.
      info: from `library_info`.
      environment: from `compile_environment`.
      binding: the module's.

    Returns:
      The unit of each source, by File.
    """
    for file in getattr(ctx.files, "host_only", []):
        if file not in files:
            fail("`host_only` has %s, which is not in `srcs`; add it there" % file.short_path)
    for file in files:
        if file.extension in ("c", "s", "S", "a", "o", "so"):
            fail("`srcs` has %s, but only .%s are compiled" % (file.short_path, ", .".join(_SOURCES)))
    private = [file for file in files if file.extension not in _SOURCES]
    headers = depset(private, transitive = [info.headers])
    trees = info.trees.to_list()
    shared = {
        "binding": binding,
        "copts": ctx.attr._copt[FlagInfo].value + ctx.attr.copts,
        "defines": info.defines.to_list(),
        "host_copts": ctx.attr.host_copts,
        "includes": info.includes.to_list(),
        "owner": "%s:%s" % (ctx.label.package, ctx.label.name),
        "parametric": hasattr(ctx.attr, "params_json"),
        "quote_includes": info.quote_includes.to_list(),
        "supports": info.archs,
        "system_includes": info.system_includes.to_list(),
        "trees": {tree.root.path: "" for tree in trees},
        "true_arch_list": ctx.attr.true_arch_list,
        "types": getattr(ctx.attr, "types", {}),
    }
    units = {}
    for file in files:
        if file.extension in _SOURCES:
            host_only = file.extension == "cu" and not has_device_code(ctx, file)
            fields = shared | {"host_only": host_only, "source": mirror_path(file)}
            units[file] = scan(ctx, file, fields, headers, trees, environment)
    return units
