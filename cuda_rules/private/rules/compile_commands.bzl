"""compile_commands."""

load("//cuda_rules/private:providers.bzl", "KernelInfo", "SourcesInfo")
load("//cuda_rules/private/actions:script.bzl", "step_script")
load("//cuda_rules/private/actions:step.bzl", "PYTHON_TOOLCHAIN", "argument_lines", "run_step")

_DescribedInfo = provider(
    doc = "How clang reads the sources of a target and of its dependencies.",
    fields = {
        "folders": "depset of File: the outputs of CudaDescribe.",
        "generated": "depset of File: the generated files that they may name.",
    },
)

_EDGES = ["deps", "kernels"]

def _describe(ctx, sources, unit, params):
    folder = ctx.actions.declare_directory("_cubinet/%s/clangd/%s" % (ctx.label.name, unit.plan.path))
    lines = argument_lines(ctx)
    lines.add_all(sources.files, format_each = "+%s")
    run_step(
        ctx,
        step = sources.describe.step,
        mnemonic = sources.describe.mnemonic,
        message = "Describing %s for clangd" % unit.plan.path,
        fields = {"generated": ctx.bin_dir.path, "output": folder.path, "params": params, "sources": unit.scanned.path},
        shared = sources.environment.arguments + list(unit.arguments) + [lines],
        inputs = depset([unit.scanned] + sources.environment.roots, transitive = [sources.files]),
        outputs = [folder],
    )
    return folder

def _first_variant(kernel):
    return kernel.artifacts[0].params if kernel.artifacts else {name: values[0] for name, values in kernel.params.items()}

def _joined(targets, folders = [], generated = []):
    below = [target[_DescribedInfo] for target in targets if _DescribedInfo in target]
    return _DescribedInfo(
        folders = depset(folders, transitive = [info.folders for info in below]),
        generated = depset(generated, transitive = [info.generated for info in below]),
    )

def _aspect_impl(target, ctx):
    deps = [dep for edge in _EDGES for dep in getattr(ctx.rule.attr, edge, [])]
    if SourcesInfo not in target:
        return [_joined(deps)]
    sources = target[SourcesInfo]
    params = _first_variant(target[KernelInfo]) if KernelInfo in target else {}

    # Nobody edits the sources in a generated folder.
    folders = [_describe(ctx, sources, unit, params) for unit in sources.units if not unit.listing]
    return [_joined(deps, folders, [file for file in sources.files.to_list() if not file.is_source] if folders else [])]

_described = aspect(implementation = _aspect_impl, attr_aspects = _EDGES, toolchains = [PYTHON_TOOLCHAIN])

def _impl(ctx):
    info = _joined(ctx.attr.targets)
    if not info.folders:
        fail("`targets` reaches no source; list kernels, libraries or a `kernel_wheels` target")
    listing = ctx.actions.declare_file(ctx.label.name + ".list")
    ctx.actions.write(listing, "\n".join([folder.path for folder in info.folders.to_list()]))

    # As runfiles, they are on this machine even where a remote cache holds the outputs.
    files = depset([listing], transitive = [info.folders, info.generated])
    script, runfiles = step_script(ctx, "build.steps.compile_commands", {"listing": listing.short_path}, files)
    return [DefaultInfo(executable = script, runfiles = runfiles)]

_compile_commands = rule(
    doc = "Writes compile_commands.json. Use the macro `compile_commands`.",
    implementation = _impl,
    attrs = {"targets": attr.label_list(doc = "What to describe.", aspects = [_described])},
    executable = True,
    toolchains = [PYTHON_TOOLCHAIN],
)

def compile_commands(name, targets, tags = [], **kwargs):
    """`bazel run <name>` writes compile_commands.json, for clangd, at the workspace's root.

    Args:
      name: the target. Wildcards such as `:all` leave it out.
      targets: `kernel_wheels`, `cuda_module`, `cuda_cubins` or `cuda_library` targets. Their
        dependencies are described too.
      tags: as for any rule.
      **kwargs: the other attributes that every rule has.
    """
    _compile_commands(name = name, targets = targets, tags = tags + ["manual"], **kwargs)
