"""A repository with the headers of the installed torch, for `--torch_version=local`."""

load(":provision.bzl", "torch_build_file")

# A query loads the repository too, so only a build that uses it may fail.
_ABSENT = """\
alias(name = "headers", actual = select({"@platforms//os:none": ":headers"}, no_match_error = %r), visibility = ["//visibility:public"])
""" % "--torch_version=local needs `cubinet bazel` or pip, in a Python that has torch"

def _impl(ctx):
    version, _, folder = ctx.getenv("CUBINET_INSTALLED_TORCH", "").partition(":")
    if folder:
        ctx.symlink(folder, "files")
    ctx.file("BUILD.bazel", torch_build_file("headers", version, ".") if folder else _ABSENT)

installed_torch = repository_rule(
    doc = "Links to the folder that the launcher names, as `VERSION:FOLDER`, in CUBINET_INSTALLED_TORCH.",
    implementation = _impl,
)
