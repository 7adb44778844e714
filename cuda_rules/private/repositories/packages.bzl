"""The extension that makes repositories of a project's own locks."""

load(":locked.bzl", "locked_repository")
load(":provision.bzl", "lock_facts", "torch_build_file")

def _impl(ctx):
    for module in ctx.modules:
        for tag in module.tags.locked:
            stem = tag.lock.name.removesuffix(".json")
            name, torch = tag.name or stem.rpartition("/")[2], lock_facts(ctx, tag.lock).get("torch")
            if torch and not tag.build_file:
                locked_repository(name = name, lock = tag.lock, build_text = torch_build_file(name, torch, "include"))
            else:
                beside = tag.lock.same_package_label(stem + ".BUILD.bazel")
                locked_repository(name = name, lock = tag.lock, build_file = tag.build_file or beside)
    return ctx.extension_metadata(reproducible = True)

packages = module_extension(
    doc = "Pinned conda and PyPI packages as repositories, for their sources and headers.",
    implementation = _impl,
    tag_classes = {"locked": tag_class(
        doc = "A repository with the packages of one lock in its `files` folder.",
        attrs = {
            "build_file": attr.label(doc = "The repository's BUILD file. The default for `x.json` is `x.BUILD.bazel`, and torch needs none."),
            "lock": attr.label(doc = "The lock; see docs/toolchains.md.", mandatory = True),
            "name": attr.string(doc = "The repository's name. The default for `x.json` is `x`."),
        },
    )},
)
