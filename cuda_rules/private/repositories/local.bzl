"""A repository with a copy of an installed toolkit, as for `--cuda_version=local`."""

load(":provision.bzl", "PROVISION_ATTRS", "part_build_file", "provision")

def _impl(ctx):
    vendor = ctx.attr.vendor
    ctx.watch(Label("//python:cubinet/vendors/%s/local.py" % vendor))
    ctx.report_progress("Copying the installed toolkit")
    result = provision(ctx, "cubinet.vendors.%s.local" % vendor, [ctx.path("files")], quiet = True)
    if result.return_code:
        fail("--%s_version=local: %s" % (vendor, result.stderr))
    answer = json.decode(result.stdout)

    # Asking for a variable makes Bazel fetch again when it changes.
    for name in answer["variables"]:
        ctx.getenv(name)
    for path in [ctx.path(path) for path in answer["watch"]]:
        ctx.watch(path)
        if path.is_dir:
            ctx.watch_tree(path)
    ctx.file("BUILD.bazel", part_build_file(vendor, answer["facts"]))

local_toolkit = repository_rule(
    doc = "The installed toolkit. It is copied again whenever one of its files changes.",
    implementation = _impl,
    attrs = PROVISION_ATTRS | {"vendor": attr.string(doc = "Its folder below `cubinet/vendors`.")},
)
