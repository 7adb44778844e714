"""Plain files of a library: those of any rule, and third parties'."""

load("//cuda_rules/private:paths.bzl", "package_path")
load("//cuda_rules/private:providers.bzl", "ThirdPartyInfo")

def _impl(ctx):
    files = {package_path(file).removeprefix("files/"): file for file in ctx.files.srcs}
    return [DefaultInfo(files = depset(ctx.files.srcs)), ThirdPartyInfo(files = files, listing = ctx.attr.listing)]

third_party_files = rule(
    doc = "Files that a third party serves. The `artifacts` extension declares these targets.",
    implementation = _impl,
    attrs = {
        "listing": attr.string_list_dict(doc = "The SHA-256 and the address of each path."),
        "srcs": attr.label_list(doc = "The files, if they are to be packed.", allow_files = True),
    },
)

def _add(entries, more):
    for name, entry in more.items():
        if entries.setdefault(name, entry) != entry:
            fail("two files are shipped as %s (%s and %s); rename one" % (name, entries[name], entry))

def collect_artifacts(targets, kernels):
    """Gathers a library's plain files.

    Args:
      targets: the `artifacts` of `kernel_wheels`.
      kernels: list of KernelInfo.

    Returns:
      struct(files, listing): the Files for the cubin wheel, and the SHA-256 and address of each
      third-party file. Both go by name.
    """
    files, listing = {}, {}
    for kernel in kernels:
        _add(files, kernel.files)
    for target in targets:
        if ThirdPartyInfo in target:
            _add(files, target[ThirdPartyInfo].files)
            _add(listing, target[ThirdPartyInfo].listing)
        else:
            _add(files, {package_path(file): file for file in target[DefaultInfo].files.to_list()})
    return struct(files = files, listing = listing)
