"""Builds cubinet's own wheel."""

load("@cubinet_toolchains//:graph.paths.bzl", "sandbox_path")
load("//cuda_rules/private:paths.bzl", "package_path")
load("//cuda_rules/private/actions:step.bzl", "PYTHON_TOOLCHAIN", "run_step")

def _impl(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name)
    root = ctx.label.workspace_root + "/"
    files = {sandbox_path(file.path).removeprefix(root): file.path for file in ctx.files.srcs}
    files |= {package_path(file).removesuffix(".in"): file.path for file in ctx.files.renamed_srcs}
    run_step(
        ctx,
        step = "pack.steps.project",
        mnemonic = "SetuptoolsWheel",
        message = "Packing %{label}",
        fields = {"files": files, "output": folder.path},
        inputs = ctx.files.srcs + ctx.files.renamed_srcs,
        outputs = [folder],
    )
    return [DefaultInfo(files = depset([folder]))]

setuptools_wheel = rule(
    doc = "A folder with the wheel of the pure-Python project at the repository's root.",
    implementation = _impl,
    attrs = {
        "renamed_srcs": attr.label_list(doc = "Files with `.in` after their names.", allow_files = True),
        "srcs": attr.label_list(doc = "pyproject.toml and all it names.", allow_files = True),
    },
    toolchains = [PYTHON_TOOLCHAIN],
)
