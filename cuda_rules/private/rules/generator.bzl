"""The rule that runs a Python script to write sources, such as `cuda_generator`."""

load("//cuda_rules/private:paths.bzl", "package_path")
load("//cuda_rules/private:providers.bzl", "GencodesInfo")
load("//cuda_rules/private/actions:step.bzl", "PYTHON_TOOLCHAIN", "argument_lines", "paths", "run_step")

def _impl(ctx, pipeline):
    gencodes = sorted({choice.gencode: None for choice in ctx.attr._archs[GencodesInfo].asked.choices}, key = pipeline.order)
    archs = {pipeline.spelled(pipeline.arch_of(gencode)): None for gencode in gencodes}
    output, lines = ctx.actions.declare_directory(ctx.label.name), argument_lines(ctx)
    files = {}
    for file in [ctx.file.script] + ctx.files.srcs:
        if files.setdefault(package_path(file), file) != file:
            fail("`srcs` has two files with the path %s below their packages; rename one" % package_path(file))
    lines.add(json.encode({
        # Only a script that asks for the list depends on it.
        "args": [word.replace("{archs}", ",".join(archs)).replace("{gencodes}", ",".join(gencodes)) for word in ctx.attr.args],
        "files": paths(files),
        "imports": ctx.attr.imports,
        "keep": ctx.attr.keep,
        "packages": [folder.path for folder in ctx.files.packages],
        "script": package_path(ctx.file.script),
        "writes_to": ctx.attr.writes_to,
    }))
    run_step(
        ctx,
        step = "build.steps.generate",
        mnemonic = "CudaGenerate",
        message = "Generating the sources of %{label}",
        fields = {"output": output.path},
        shared = [lines],
        inputs = files.values() + ctx.files.packages,
        outputs = [output],
        isolated = True,
    )
    return [DefaultInfo(files = depset([output]))]

def generator_rule(vendor):
    """Makes the rule for a vendor."""
    return rule(
        doc = "A folder of sources and headers that a Python script writes.",
        implementation = lambda ctx: _impl(ctx, vendor.pipeline),
        attrs = {
            "args": attr.string_list(doc = """The script's arguments. `{archs}` and `{gencodes}` stand for the
build's list, and `{out}` for the folder to write to. Without `{out}`, the script writes beside itself."""),
            "imports": attr.string_list(doc = "Folders of `srcs` to put on Python's path, relative to their package."),
            "keep": attr.string_list(doc = "Globs for the written files that the folder gets.", default = ["*"]),
            "packages": attr.label_list(doc = "Python packages, from `cubinet lock python`.", allow_files = True),
            "script": attr.label(doc = "The program.", allow_single_file = [".py"], mandatory = True),
            "srcs": attr.label_list(doc = "The other files that it reads or imports.", allow_files = True),
            "writes_to": attr.string(doc = "The folder below its own into which a script without `{out}` writes."),
            "_archs": vendor.attrs["_archs"],
        },
        toolchains = [PYTHON_TOOLCHAIN],
    )
