"""The extension that declares third-party cubins and headers by address and checksum.

Each declaration becomes three repositories, so that a build downloads only what it uses. The first
only lists the files, the second downloads the headers, and the third downloads all files.
"""

load(":checksums.bzl", "add_checksum", "address", "parse_checksums")

_LISTING = """\
load("@cubinet//cuda_rules/private/rules:artifacts.bzl", "third_party_files")

package(default_visibility = ["//visibility:public"])

third_party_files(name = "fetched", listing = {listing})

alias(name = "packed", actual = "@{name}.all//:packed")

alias(name = "headers", actual = "@{name}.headers//:headers")
"""

_ALL = """\
load("@cubinet//cuda_rules/private/rules:artifacts.bzl", "third_party_files")

third_party_files(
    name = "packed",
    srcs = glob(["files/**"]),
    listing = {listing},
    visibility = ["//visibility:public"],
)
"""

_HEADERS = """\
load("@cubinet//cuda_rules:defs.bzl", "cuda_library")

cuda_library(
    name = "headers",
    hdrs = glob(["files/**"]),
    includes = ["files"],
    visibility = ["//visibility:public"],
)
"""

def _digests(ctx):
    digests = {}
    for path, digest in ctx.attr.files.items():
        add_checksum(digests, path, digest, "`files`")
    if ctx.attr.checksums:
        if not ctx.attr.sha256:
            fail("`checksums` needs `sha256`; set it to the SHA-256 of that list, so that the list cannot change unnoticed")
        path = add_checksum(digests, ctx.attr.checksums, ctx.attr.sha256, "`checksums`")
        ctx.download(address(ctx.attr.base_url, path), "checksums", sha256 = digests[path])
        parse_checksums(digests, ctx.read("checksums"), path)
    if not digests:
        fail("no file is declared; give `files`, or `checksums` with its `sha256`")
    return digests

def _headers(ctx, digests):
    """Maps the path by which sources include each header to the header's path below `base_url`."""
    headers = {}
    for folder, included in ctx.attr.headers.items():
        start = "" if folder.strip("/") in ("", ".") else folder.strip("/") + "/"
        below = [path for path in digests if path.startswith(start)]
        if not below or ".." in included.split("/"):
            fail("`headers` maps %r to %r, but must map a listed folder to a relative one" % (folder, included))
        headers |= {"%s/%s" % (included or ".", path.removeprefix(start)): path for path in below}
    if not headers:
        fail("set `headers` to the listed folders that hold headers, such as {\"include\": \"\"}")
    return headers

def _repository_impl(ctx):
    digests = _digests(ctx)
    urls = {path: address(ctx.attr.base_url, path) for path in digests}
    wanted = {}
    if ctx.attr.part == "all":
        wanted = {path: path for path in digests}
    elif ctx.attr.part == "headers":
        wanted = _headers(ctx, digests)
    downloads = [
        ctx.download(urls[path], "files/" + output, sha256 = digests[path], block = False)
        for output, path in wanted.items()
    ]
    for download in downloads:
        download.wait()
    listing = {path: [digest, urls[path]] for path, digest in digests.items()}
    template = {"all": _ALL, "headers": _HEADERS, "listing": _LISTING}[ctx.attr.part]
    ctx.file("BUILD.bazel", template.format(name = ctx.attr.title, listing = repr(listing)))

_ATTRS = {
    "base_url": attr.string(doc = "The address below which all paths lie.", mandatory = True),
    "checksums": attr.string(doc = "The path below `base_url` of a list of files, as `sha256sum` writes it."),
    "files": attr.string_dict(doc = "Paths below `base_url`, each with its SHA-256. Use it instead of `checksums`, or beside it."),
    "headers": attr.string_dict(doc = "Maps folders below `base_url` to the paths under which `#include` lines find them."),
    "sha256": attr.string(doc = "The SHA-256 of the list that `checksums` names."),
}

_repository = repository_rule(
    doc = "One of the three repositories of a declaration.",
    implementation = _repository_impl,
    attrs = _ATTRS | {
        "part": attr.string(doc = "Which of the three it is, and so which files it downloads.", values = ["listing", "headers", "all"]),
        "title": attr.string(doc = "The declaration's name."),
    },
)

def _impl(ctx):
    for module in ctx.modules:
        for tag in module.tags.third_party:
            attributes = {name: getattr(tag, name) for name in _ATTRS}
            for part, suffix in {"all": ".all", "headers": ".headers", "listing": ""}.items():
                _repository(name = tag.name + suffix, part = part, title = tag.name, **attributes)
    return ctx.extension_metadata(reproducible = True)

artifacts = module_extension(
    doc = "Third-party cubins and headers, pinned by checksum.",
    implementation = _impl,
    tag_classes = {"third_party": tag_class(
        doc = """Makes a repository with three targets. `:packed` and `:fetched` are for the `artifacts` of
`kernel_wheels`: the first puts the files into the cubin wheel, and the second has the loader download
them. `:headers` is a `cuda_library`, for `deps`.""",
        attrs = _ATTRS | {"name": attr.string(doc = "The repository's name.", mandatory = True)},
    )},
)
