"""torch_headers."""

load("@cubinet_toolchains//:core.versions.bzl", "build_of")
load("//cuda_rules/private:providers.bzl", "PartsInfo")
load("//cuda_rules/private/actions:index.bzl", "index_tree")
load("//cuda_rules/private/actions:step.bzl", "PYTHON_TOOLCHAIN", "run_step")

def _impl(ctx):
    root = ctx.file.root
    if not root.is_source or not root.owner.workspace_root:
        fail("`root` must be a folder of another repository, such as `files` of a locked package")
    version = build_of(ctx.attr.version.strip())
    checked = ctx.actions.declare_file("_cubinet/%s/version" % ctx.label.name)
    run_step(
        ctx,
        step = "build.steps.torch_version",
        mnemonic = "CudaTorchVersion",
        message = "Checking the version of %{label}",
        fields = {"output": checked.path, "root": root.path, "version": version},
        inputs = [root],
        outputs = [checked],
    )
    part = struct(
        name = "aten",
        root = root,
        index = index_tree(ctx, root, "part", ctx.attr.includes),
        facts = {"includes": ctx.attr.includes, "requires": {"torch": "==" + version}, "version": version},
    )
    return [
        PartsInfo(parts = [part] + ctx.attr._libstdcxx[PartsInfo].parts),
        OutputGroupInfo(_validation = [checked]),
    ]

torch_headers = rule(
    doc = "The headers of one torch release, for the `aten` attribute of `cuda_module`.",
    implementation = _impl,
    attrs = {
        "includes": attr.string_list(
            doc = "The folders below `root` that are on the search path.",
            default = ["include", "include/torch/csrc/api/include"],
        ),
        "root": attr.label(doc = "A folder of a locked package.", allow_single_file = True, mandatory = True),
        "version": attr.string(doc = "The release, such as `2.11.0`.", mandatory = True),
        "_libstdcxx": attr.label(default = "@cubinet_toolchains//:libstdcxx"),
    },
    toolchains = [PYTHON_TOOLCHAIN],
)
