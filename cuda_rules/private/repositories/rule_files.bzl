"""The files of the rules as one target, for cubinet's own wheel.

No glob can list them: they span packages, and the registry's BUILD files must not be loaded.
"""

_MOST_ENTRIES = 100000

def _impl(ctx):
    root = ctx.path(ctx.attr._module).dirname
    pending = ["MODULE.bazel", "cuda_rules", "python/BUILD.bazel"]
    for _ in range(_MOST_ENTRIES):
        if not pending:
            break
        name = pending.pop()
        path = root.get_child(name)
        if path.is_dir:
            pending += [name + "/" + entry.basename for entry in path.readdir(watch = "yes")]
        else:
            ctx.symlink(path, name + ".in")
    ctx.file("BUILD.bazel", 'filegroup(name = "files", srcs = glob(["**/*.in"]), visibility = ["//visibility:public"])\n')

rule_files = repository_rule(
    doc = "Links to each file of the rules. A link's name ends in `.in`, so that Bazel takes none for a BUILD file.",
    implementation = _impl,
    attrs = {"_module": attr.label(default = "//:MODULE.bazel")},
)
