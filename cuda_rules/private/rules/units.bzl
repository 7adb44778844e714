"""The way from a target's sources and flags to its units."""

load("@cubinet_toolchains//:core.languages.bzl", "HOST_LANGUAGES")
load("@cubinet_toolchains//:graph.paths.bzl", "sandbox_path")
load("//cuda_rules/private:providers.bzl", "SourcesInfo")
load("//cuda_rules/private/actions:scan.bzl", "scan")
load(":binding.bzl", "later_stable_abi")

def _by_file(ctx, attribute):
    targets = getattr(ctx.attr, attribute, {})
    return {file: value for target, value in targets.items() for file in target.files.to_list()}

def _shared_fields(target):
    ctx, info, parse_range = target.ctx, target.info, target.pipeline.parse_range
    return target.vendor.unit_fields(ctx) | {
        "arch_defines": {
            define: parse_range(archs, "arch_defines")
            for define, archs in getattr(ctx.attr, "arch_defines", {}).items()
        },
        "aten": bool(getattr(ctx.attr, "aten", None)),
        "binding": getattr(ctx.attr, "binding", ""),
        "defines": info.defines.to_list(),
        "gencode_copts": [(parse_range(a, "gencode_copts"), flags) for a, flags in ctx.attr.gencode_copts.items()],
        "host_copts": ctx.attr.host_copts,
        "import_name": getattr(ctx.attr, "import_name", ""),
        "includes": info.includes.to_list(),
        "owner": "%s:%s" % (ctx.label.package, ctx.label.name),
        "parametric": hasattr(ctx.attr, "params_json"),
        "quote_includes": info.quote_includes.to_list(),
        "stable_abi": later_stable_abi(getattr(ctx.attr, "stable_abi", "")),
        "supports": info.archs,
        "system_includes": info.system_includes.to_list(),
        "trees": {tree.root.path: "" for tree in info.trees.to_list()},
        "types": getattr(ctx.attr, "types", {}),
    }

def scan_sources(target, files, environment, recipe = None):
    """Scans a target's own sources.

    Args:
      target: from `new_target`.
      files: its sources and private headers, apart from `arch_srcs`.
      environment: from `compile_environment`.
      recipe: as for `scan`.

    Returns:
      SourcesInfo.
    """
    ctx, pipeline = target.ctx, target.pipeline
    ranges, copts = _by_file(ctx, "arch_srcs"), _by_file(ctx, "source_copts")
    host_only = getattr(ctx.files, "host_only", [])
    files = {file: None for file in files + list(ranges)}
    for attribute, named in [("host_only", host_only), ("source_copts", copts)]:
        for file in [file for file in named if file not in files]:
            fail("`%s` has %s, which is not in `srcs`; add it there" % (attribute, file.short_path))
    known = pipeline.source_languages([])
    for file in [file for file in files if known.get(file.extension) == ""]:
        fail("`srcs` has %s, but only %s, C++, C and assembly are compiled. " % (file.short_path, pipeline.TITLE) +
             "List a library in the `libs` of a %s_library" % pipeline.NAME)
    sources = {file: None for file in files if file.is_directory or file.extension in known}
    for named in getattr(ctx.attr, "source_copts", {}):
        if not [file for file in named.files.to_list() if file in sources]:
            fail("`source_copts` has %s, which is no source; name those that include it" % named.label)
    shared = _shared_fields(target)
    for file in list(sources):
        fields = shared | {"host_only": file in host_only, "source": sandbox_path(file.path)}
        if file in copts:
            fields["copts"] = shared["copts"] + [copts[file]]
        fields["language"] = "" if file.is_directory else pipeline.source_languages(fields["copts"])[file.extension]
        if fields["host_only"] and (file.is_directory or fields["language"] in HOST_LANGUAGES):
            fail("`host_only` has %s, which is not compiled as %s; take it out" % (file.short_path, pipeline.TITLE))
        if file in ranges:
            fields["only_for"] = pipeline.parse_range(ranges[file], "arch_srcs")
            fields["supports"] = pipeline.source_range(target.info.archs, fields["only_for"], file.short_path)
        sources[file] = fields

    # A generated folder may hold headers too.
    headers = depset([file for file in files if file not in sources or file.is_directory], transitive = [target.info.headers])
    units, finished = scan(target, sources, headers, environment, recipe)
    return SourcesInfo(
        describe = pipeline.DESCRIBE,
        environment = environment,
        files = depset(list(sources), transitive = [headers]),
        recipe = finished,
        units = units,
    )
