"""The way from a target's sources and flags to its units."""

load("//cuda_rules/private:languages.bzl", "languages")
load("//cuda_rules/private:paths.bzl", "mirror_path")
load("//cuda_rules/private:providers.bzl", "FlagInfo")
load("//cuda_rules/private:support.bzl", "source_range", "supported_targets")
load("//cuda_rules/private/actions:scan.bzl", "scan")

def _by_file(ctx, attribute):
    targets = getattr(ctx.attr, attribute, {})
    return {file: value for target, value in targets.items() for file in target.files.to_list()}

def _shared_fields(ctx, info, trees, binding):
    copts = ["-g", "-G"] if ctx.var["COMPILATION_MODE"] == "dbg" else []
    copts += ["-rdc=true"] if getattr(ctx.attr, "rdc", False) else []
    return {
        "arch_defines": {
            define: supported_targets(archs, "arch_defines")
            for define, archs in getattr(ctx.attr, "arch_defines", {}).items()
        },
        "aten": bool(getattr(ctx.attr, "aten", None)),
        "binding": binding,
        "copts": copts + ctx.attr._copt[FlagInfo].value + ctx.attr.copts,
        "defines": info.defines.to_list(),
        "gencode_copts": [(supported_targets(a, "gencode_copts"), flags) for a, flags in ctx.attr.gencode_copts.items()],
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

def scan_sources(ctx, files, info, environment, binding = ""):
    """Scans a target's own sources.

    Args:
      ctx: of a rule with `COMPILE_ATTRS`.
      files: its sources and private headers, apart from `arch_srcs`.
      info: from `library_info`.
      environment: from `compile_environment`.
      binding: the module's.

    Returns:
      The units, as `scan` gives them.
    """
    ranges, copts = _by_file(ctx, "arch_srcs"), _by_file(ctx, "source_copts")
    host_only = getattr(ctx.files, "host_only", [])
    files = {file: None for file in files + list(ranges)}
    for attribute, named in [("host_only", host_only), ("source_copts", copts)]:
        for file in [file for file in named if file not in files]:
            fail("`%s` has %s, which is not in `srcs`; add it there" % (attribute, file.short_path))
    known = languages([])
    for file in [file for file in files if known.get(file.extension) == ""]:
        fail("`srcs` has %s, but only CUDA, C++, C and assembly are compiled. " % file.short_path +
             "List a library in the `libs` of a cuda_library")
    sources = {file: None for file in files if file.is_directory or file.extension in known}
    for target in getattr(ctx.attr, "source_copts", {}):
        if not [file for file in target.files.to_list() if file in sources]:
            fail("`source_copts` has %s, which is no source; name those that include it" % target.label)
    private = [file for file in files if file not in sources]

    # A generated folder may hold headers too.
    headers = depset(private + [file for file in sources if file.is_directory], transitive = [info.headers])
    trees = info.trees.to_list()
    shared = _shared_fields(ctx, info, trees, binding)
    units = []
    for file in sources:
        fields = shared | {"host_only": file in host_only, "source": mirror_path(file)}
        if file in copts:
            fields["copts"] = shared["copts"] + [copts[file]]
        fields["language"] = languages(fields["copts"]).get(file.extension, "")
        if fields["host_only"] and fields["language"] != "cu":
            fail("`host_only` has %s, which is not compiled as CUDA; take it out" % file.short_path)
        if file in ranges:
            fields["only_for"] = supported_targets(ranges[file], "arch_srcs")
            fields["supports"] = source_range(info.archs, fields["only_for"], file.short_path)
        units.append(scan(ctx, file, fields, headers, trees, environment))
    return units
