"""A repository whose `files` folder is a locked part."""

load(":provision.bzl", "PROVISION_ATTRS", "provision")

def _impl(ctx):
    ctx.watch(ctx.attr.lock)
    ctx.report_progress("Installing " + ctx.attr.lock.name.rpartition("/")[2].removesuffix(".json"))

    # The part itself lies in the store, so a new output base downloads nothing.
    arguments = [ctx.path(ctx.attr.lock), ctx.path("files")]
    result = provision(ctx, "cubinet.provision", arguments, quiet = False)
    if result.return_code:
        fail("cannot install %s:\n%s" % (ctx.attr.lock, result.stderr))
    ctx.watch(ctx.path("files").realpath)
    build = ctx.read(ctx.attr.build_file) if ctx.attr.build_file else ctx.attr.build_text
    ctx.file("BUILD.bazel", build)

locked_repository = repository_rule(
    doc = "Installs the conda and PyPI packages of a lock, each checked against its SHA-256.",
    implementation = _impl,
    attrs = PROVISION_ATTRS | {
        "build_file": attr.label(doc = "The repository's BUILD file."),
        "build_text": attr.string(doc = "The text of its BUILD file, if there is no `build_file`."),
        "lock": attr.label(doc = "The lock whose packages are installed.", mandatory = True),
    },
)
