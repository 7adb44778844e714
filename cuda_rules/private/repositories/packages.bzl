"""The extension that makes repositories of a project's own locks."""

load(":locked.bzl", "locked_repository")

def _impl(ctx):
    for module in ctx.modules:
        for tag in module.tags.locked:
            locked_repository(name = tag.name, lock = tag.lock, build_file = tag.build_file)
    return ctx.extension_metadata(reproducible = True)

packages = module_extension(
    doc = "Pinned conda and PyPI packages as repositories, for their sources and headers.",
    implementation = _impl,
    tag_classes = {"locked": tag_class(
        doc = "A repository with the packages of one lock in its `files` folder.",
        attrs = {
            "build_file": attr.label(doc = "The repository's BUILD file. `cubinet lock` writes one.", mandatory = True),
            "lock": attr.label(doc = "The lock; see docs/toolchains.md.", mandatory = True),
            "name": attr.string(doc = "The repository's name.", mandatory = True),
        },
    )},
)
