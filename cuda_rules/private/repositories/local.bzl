"""A repository with a copy of the toolkit at CUDA_HOME, for `--cuda_version=local`."""

load(":provision.bzl", "PROVISION_ATTRS", "part_build_file", "provision")

def _impl(ctx):
    # Python reads these; asking for them makes Bazel fetch again when one changes.
    ctx.getenv("CUDA_HOME")
    ctx.getenv("CUDA_PATH")
    ctx.watch(Label("//python:cubinet/provision/local.py"))
    ctx.report_progress("Copying the toolkit at CUDA_HOME")
    result = provision(ctx, "cubinet.provision.local", [ctx.path("files")], quiet = True)
    if result.return_code:
        fail("--cuda_version=local: " + result.stderr)
    answer = json.decode(result.stdout)
    for path in [ctx.path(path) for path in answer["watch"]]:
        ctx.watch(path)
        if path.is_dir:
            ctx.watch_tree(path)
    ctx.file("BUILD.bazel", part_build_file("cuda", answer["facts"]))

local_toolkit = repository_rule(
    doc = "The installed toolkit. It is copied again whenever one of its files changes.",
    implementation = _impl,
    attrs = PROVISION_ATTRS,
)
