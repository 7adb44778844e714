"""The rule for bare images, such as `cuda_cubins`."""

load("@cubinet_toolchains//:core.wheel_names.bzl", "CUBIN")
load("//cuda_rules/private:paths.bzl", "package_path")
load("//cuda_rules/private:providers.bzl", "KernelInfo")
load("//cuda_rules/private:variants.bzl", "prebuilt_variants")
load("//cuda_rules/private/actions:environment.bzl", "compile_environment")
load("//cuda_rules/private/actions:job.bzl", "new_job")
load("//cuda_rules/private/actions:step.bzl", "paths", "run_step")
load(":targets.bzl", "compile_attrs", "kernel_info", "new_target", "toolchains")
load(":units.bzl", "scan_sources")

def _show_warnings(ctx, path, variant, logs):
    stamp = ctx.actions.declare_file("_cubinet/%s/variants/%s/warnings" % (ctx.label.name, variant.name))
    run_step(
        ctx,
        step = "build.steps.warnings",
        mnemonic = "CudaWarnings",
        message = "Compiling %s [warnings]" % (path + (" " + variant.name if variant.params else "")),
        fields = {"logs": paths(logs), "output": stamp.path, "subject": [path, variant.name, "", "warnings"]},
        inputs = logs.values(),
        outputs = [stamp],
    )
    return stamp

def _impl(ctx, vendor):
    target = new_target(ctx, vendor)
    environment = compile_environment(target.toolchain, trees = target.info.trees.to_list())
    sources = scan_sources(target, [ctx.file.src], environment, recipe = {})
    unit = sources.units[0]
    artifacts, records, warnings = [], [], []
    for variant in prebuilt_variants(ctx) if target.choices else []:
        images, logs = target.pipeline.compile_images(new_job(target, unit, variant, {"": environment}, records))
        artifacts += [
            struct(
                file = file,
                packed = file,
                wheel = CUBIN,
                params = variant.params,
                gencodes = [gencode],
                arch_srcs = {},
                ptx = target.pipeline.is_ptx(gencode),
                python = "",
                torch = "",
            )
            for gencode, file in images.items()
        ]
        warnings.append(_show_warnings(ctx, unit.plan.path, variant, logs))
    files = {package_path(file): file for file in ctx.files.files}
    return [
        DefaultInfo(files = depset([artifact.file for artifact in artifacts])),
        OutputGroupInfo(records = records, _validation = warnings),
        sources,
        kernel_info(target, [unit], artifacts = artifacts, binding = "", embeds = {}, files = files, recipe = sources.recipe, requires = {}, torches = []),
    ]

def images_rule(vendor):
    """Makes the rule for a vendor. A macro must set its variants, by `encode_matrix`."""
    languages = vendor.pipeline.source_languages([])
    return rule(
        doc = "One image for each variant and gencode, with no host code.",
        implementation = lambda ctx: _impl(ctx, vendor),
        attrs = compile_attrs(vendor, matrix = True) | {
            "files": attr.label_list(doc = """Headers and other files to ship beside the images. Each is
named by its path below its package.""", allow_files = True),
            "src": attr.label(doc = "The source.", allow_single_file = ["." + end for end in languages if languages[end] == vendor.language], mandatory = True),
        },
        provides = [KernelInfo],
        toolchains = toolchains(vendor),
    )
