"""cc_headers.

Only rules_cc can name the provider of a `cc_library`, so an aspect reads its attributes instead.
"""

load("@cubinet_toolchains//:graph.paths.bzl", "sandbox_path")
load("//cuda_rules/private:paths.bzl", "package_folder")
load("//cuda_rules/private:providers.bzl", "CudaLibraryInfo")
load(":targets.bzl", "compile_attrs", "library_info")

_HeadersInfo = provider(
    doc = "What a `cc_library` gives the preprocessor, transitively, as in `CudaLibraryInfo`.",
    fields = ["defines", "headers", "includes", "quote_includes"],
)

_COMPILED = ["a", "asm", "c", "c++", "cc", "cpp", "cxx", "lo", "o", "s", "so"]

def _join(own, infos):
    return {
        field: depset(
            items,
            transitive = [getattr(info, field) for info in infos],
            order = "preorder" if field.endswith("includes") else "postorder",
        )
        for field, items in own.items()
    }

def _renamed(ctx, headers):
    """The further headers, and the folders, that `strip_include_prefix` and `include_prefix` make."""
    strip = getattr(ctx.rule.attr, "strip_include_prefix", "") or ""
    prefix = getattr(ctx.rule.attr, "include_prefix", "") or ""
    if not strip and not prefix:
        return [], []
    up = [".." for part in ctx.label.package.split("/") if part and strip.startswith("/")]
    base = package_folder(ctx.label, "/".join(["."] + up + [strip]))
    if not prefix:
        return [], [base]
    folder = "_cubinet/%s/include" % ctx.label.name
    links = []
    for header in headers:
        name = sandbox_path(header.path).removeprefix(base + "/")
        links.append(ctx.actions.declare_file("/".join([folder, prefix, name])))
        ctx.actions.symlink(output = links[-1], target_file = header)
    return links, [package_folder(ctx.label, folder)]

def _expanded(ctx, name):
    return [ctx.expand_make_variables(name, text, {}) for text in getattr(ctx.rule.attr, name, [])]

def _aspect_impl(_target, ctx):
    files = ctx.rule.files
    if not hasattr(files, "hdrs"):
        return []
    public = files.hdrs + getattr(files, "textual_hdrs", [])
    private = [file for file in getattr(files, "srcs", []) if file.extension.lower() not in _COMPILED]
    links, folders = _renamed(ctx, public)
    own = {
        "defines": [word for text in _expanded(ctx, "defines") for word in ctx.tokenize(text)],
        "headers": public + private + links,
        "includes": folders + [package_folder(ctx.label, f) for f in _expanded(ctx, "includes")],
        "quote_includes": [ctx.label.workspace_root or "."],
    }
    deps = [dep[_HeadersInfo] for dep in getattr(ctx.rule.attr, "deps", []) if _HeadersInfo in dep]
    return [_HeadersInfo(**_join(own, deps))]

_headers_aspect = aspect(
    doc = "Collects the headers of each rule that has `hdrs`, along `deps`.",
    implementation = _aspect_impl,
    attr_aspects = ["deps"],
)

def _impl(ctx, vendor):
    for library in ctx.attr.libraries:
        if _HeadersInfo not in library:
            fail("`libraries` has %s, which is no cc_library; put plain files in `hdrs`" % library.label)
    base = library_info(ctx, vendor)
    infos = [base] + [library[_HeadersInfo] for library in ctx.attr.libraries]
    joined = _join({field: [] for field in dir(infos[-1])}, infos)
    return [CudaLibraryInfo(**({field: getattr(base, field) for field in dir(base)} | joined))]

def cc_headers_rule(vendor):
    """Makes the rule. The vendor reads its `archs`."""
    return rule(
        doc = "The headers, include folders and `defines` of `cc_library` targets, for use in `deps`.",
        implementation = lambda ctx: _impl(ctx, vendor),
        attrs = compile_attrs(vendor) | {
            "libraries": attr.label_list(
                doc = "`cc_library` targets. Their sources are neither compiled nor linked.",
                aspects = [_headers_aspect],
                allow_empty = False,
                mandatory = True,
            ),
        },
        provides = [CudaLibraryInfo],
    )
