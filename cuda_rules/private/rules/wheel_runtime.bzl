"""Puts a library's kernels where the loader finds them under `bazel test` and `bazel run`."""

load("@cubinet_toolchains//:core.wheel_names.bzl", "WHOLE")
load("//cuda_rules/private/actions:step.bzl", "PYTHON_TOOLCHAIN", "run_step")

def _impl(ctx):
    groups = ctx.attr.wheels[OutputGroupInfo]
    names = [name for name in WHOLE if name in groups]
    wheels = [groups[name].to_list()[0] for name in names]
    site = ctx.actions.declare_directory(ctx.label.name)
    run_step(
        ctx,
        step = "pack.steps.unpack",
        mnemonic = "CudaRuntime",
        message = "Unpacking the wheels for %{label}",
        fields = {"output": site.path, "wheels": [wheel.path for wheel in wheels]},
        inputs = wheels,
        outputs = [site],
    )
    runfiles = ctx.runfiles(root_symlinks = {"cubinet_libraries/" + ctx.attr.package: site})
    return [DefaultInfo(files = depset([site]), runfiles = runfiles)]

wheel_runtime = rule(
    doc = "The library, jit-cache and cubin wheels, unpacked into the runfiles.",
    implementation = _impl,
    attrs = {
        "package": attr.string(doc = "The library's Python package."),
        "wheels": attr.label(doc = "The `kernel_wheels` target."),
    },
    toolchains = [PYTHON_TOOLCHAIN],
)
