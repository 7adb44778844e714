"""cuda_cubins."""

load("//cuda_rules/private:paths.bzl", "package_path")
load("//cuda_rules/private:providers.bzl", "KernelInfo")
load("//cuda_rules/private:selection.bzl", "describe_selection")
load("//cuda_rules/private:variants.bzl", "encode_matrix", "prebuilt_variants")
load("//cuda_rules/private/actions:device.bzl", "compile_device")
load("//cuda_rules/private/actions:environment.bzl", "compile_environment")
load("//cuda_rules/private/actions:job.bzl", "new_job", "output")
load("//cuda_rules/private/actions:python.bzl", "run_step")
load("//cuda_rules/private/actions:scan.bzl", "write_recipe")
load(
    ":sources.bzl",
    "COMPILE_ATTRS",
    "MATRIX_ATTRS",
    "TOOLCHAINS",
    "built_gencodes",
    "installed_name",
    "library_info",
)
load(":units.bzl", "scan_sources")

def _show_warnings(ctx, job, logs):
    stamp = output(ctx, job, "warnings")
    run_step(
        ctx,
        step = "compile.steps.warnings",
        mnemonic = "CudaWarnings",
        message = "Compiling %s [warnings]" % job.title,
        arguments = [{"logs": {name: log.path for name, log in logs.items()}, "output": stamp.path}],
        inputs = logs.values(),
        outputs = [stamp],
    )
    return stamp

def _impl(ctx):
    info = library_info(ctx)
    trees = info.trees.to_list()
    environment = compile_environment(ctx, trees = trees)
    unit = scan_sources(ctx, [ctx.file.src], info, environment)[0]
    gencodes = built_gencodes(ctx, info)
    artifacts, records, warnings = [], [], []
    for variant in prebuilt_variants(ctx) if gencodes else []:
        job = new_job(ctx, unit, variant, gencodes)
        device = compile_device(ctx, job, environment)
        artifacts += [
            struct(
                file = file,
                packed = file,
                wheel = "cubin",
                params = variant.params,
                gencodes = [name],
                arch_srcs = {},
                ptx = name.startswith("compute"),
                python = "",
            )
            for name, file in device.images.items()
        ]
        records += job.records
        warnings.append(_show_warnings(ctx, job, device.logs))
    return [
        DefaultInfo(files = depset([artifact.file for artifact in artifacts])),
        OutputGroupInfo(records = records, _validation = warnings),
        KernelInfo(
            name = installed_name(ctx),
            artifacts = artifacts,
            binding = "",
            embeds = {},
            exclude = json.decode(ctx.attr.exclude_json),
            facts = {},
            files = {package_path(file): file for file in ctx.files.files},
            memory_mb = unit.memory_mb,
            params = json.decode(ctx.attr.params_json),
            recipe = write_recipe(ctx, [unit], {}),
            sources = [unit],
            trees = trees,
            **describe_selection(ctx, info.archs, gencodes, [unit])
        ),
    ]

_cuda_cubins = rule(
    doc = "A bare cubin or PTX file for each variant and gencode. Use the macro `cuda_cubins`.",
    implementation = _impl,
    attrs = COMPILE_ATTRS | MATRIX_ATTRS | {
        "files": attr.label_list(doc = """Headers and other files to ship beside the cubins. Each is
named by its path below its package.""", allow_files = True),
        "src": attr.label(doc = "The source.", allow_single_file = [".cu"], mandatory = True),
    },
    provides = [KernelInfo],
    toolchains = TOOLCHAINS,
)

def cuda_cubins(name, params = {}, prebuild = {}, exclude = [], **kwargs):
    """A bare cubin or PTX file for each variant and gencode, with no host code.

    Args:
      name: the name by which `Library.cubin` finds it.
      params: as for `cuda_module`.
      prebuild: as for `cuda_module`.
      exclude: as for `cuda_module`.
      **kwargs: `src`, `files`, `deps`, `archs`, `copts` and the rest; see docs/rules.md.
    """
    _cuda_cubins(name = name, **(encode_matrix(name, params, prebuild, exclude) | kwargs))
