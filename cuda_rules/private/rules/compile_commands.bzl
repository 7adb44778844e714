"""compile_commands."""

load("//cuda_rules/private:providers.bzl", "KernelInfo")
load("//cuda_rules/private/actions:python.bzl", "PYTHON_TOOLCHAIN", "argument_lines", "run_step")
load("//cuda_rules/private/actions:script.bzl", "step_script")

_DescribedInfo = provider(
    doc = "How clang reads the sources of a target and of its dependencies.",
    fields = {
        "folders": "depset of File: the outputs of CudaDescribe.",
        "generated": "depset of File: the generated files that they may name.",
    },
)

_EDGES = ["deps", "kernels"]

def _arguments(action, starts = "{"):
    return [word for word in action.argv if word.startswith(starts)]

def _variant(target, tree):
    """The parameters and macros of the first compile that reads a scan's tree."""
    for action in target.actions:
        if action.mnemonic in ("CudaHost", "CudaPtx") and tree in action.inputs.to_list():
            return [json.decode(word) for word in _arguments(action) if "params" in json.decode(word)][0]
    params = target[KernelInfo].params if KernelInfo in target else {}
    return {"arch_list": ["compute_80"], "params": {name: values[0] for name, values in params.items()}}

def _describe(ctx, target, scan):
    """A scan knows all that decides how its source is read, so its arguments are used again."""
    tree = scan.outputs.to_list()[0]
    name = tree.short_path.partition("_cubinet/%s/scan/" % ctx.label.name)[2]
    folder = ctx.actions.declare_directory("_cubinet/%s/clangd/%s" % (ctx.label.name, name))
    own = {"generated": ctx.bin_dir.path, "output": folder.path, "tree": tree.path}
    lines = argument_lines(ctx)
    lines.add_all(_arguments(scan, ("{", "+")) + [json.encode(_variant(target, tree) | own)])
    run_step(
        ctx,
        step = "clangd.steps.describe",
        mnemonic = "CudaDescribe",
        message = "Describing %s for clangd" % name,
        arguments = [],
        lines = lines,
        inputs = depset([tree], transitive = [scan.inputs]),
        outputs = [folder],
    )
    return folder

def _joined(targets, folders = [], generated = []):
    below = [target[_DescribedInfo] for target in targets if _DescribedInfo in target]
    return _DescribedInfo(
        folders = depset(folders, transitive = [info.folders for info in below]),
        generated = depset(generated, transitive = [info.generated for info in below]),
    )

def _aspect_impl(target, ctx):
    # The scan of a generated folder also writes a file, which lists sources that nobody edits.
    scans = [a for a in target.actions if a.mnemonic == "CudaScan" and all([f.is_directory for f in a.outputs.to_list()])]
    return [_joined(
        [dep for edge in _EDGES for dep in getattr(ctx.rule.attr, edge, [])],
        [_describe(ctx, target, scan) for scan in scans],
        [file for scan in scans for file in scan.inputs.to_list() if not file.is_source],
    )]

_described = aspect(implementation = _aspect_impl, attr_aspects = _EDGES, toolchains = [PYTHON_TOOLCHAIN])

def _impl(ctx):
    info = _joined(ctx.attr.targets)
    if not info.folders:
        fail("`targets` reaches no source; list kernels, libraries or a `kernel_wheels` target")
    listing = ctx.actions.declare_file(ctx.label.name + ".list")
    ctx.actions.write(listing, "\n".join([folder.path for folder in info.folders.to_list()]))

    # As runfiles, they are on this machine even where a remote cache holds the outputs.
    files = depset([listing], transitive = [info.folders, info.generated])
    script, runfiles = step_script(ctx, "clangd.steps.write", [listing.short_path], files)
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
