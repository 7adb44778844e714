"""The rules with which the generated repositories describe parts and toolchains."""

load("//cuda_rules/private:gencodes.bzl", "toolkit_targets")
load("//cuda_rules/private:providers.bzl", "FlagInfo", "PartsInfo")
load("//cuda_rules/private/actions:environment.bzl", "CUDA_TOOLCHAIN")
load("//cuda_rules/private/actions:index.bzl", "index_tree")
load("//cuda_rules/private/actions:python.bzl", "PYTHON_TOOLCHAIN")

def _part_impl(ctx):
    facts = json.decode(ctx.attr.facts)
    index = index_tree(ctx, ctx.file.root, "part", facts.get("includes", []))
    part = struct(name = ctx.attr.mount, root = ctx.file.root, index = index, facts = facts)
    return [PartsInfo(parts = [part])]

part = rule(
    doc = "A locked folder that compiles read.",
    implementation = _part_impl,
    attrs = {
        "facts": attr.string(doc = "The lock's facts, as JSON."),
        "mount": attr.string(doc = "Its name in the mirror, below `_cubinet/`."),
        "root": attr.label(doc = "The folder.", allow_single_file = True),
    },
    toolchains = [PYTHON_TOOLCHAIN],
)

def _parts_impl(ctx):
    return [PartsInfo(parts = [part for dep in ctx.attr.deps for part in dep[PartsInfo].parts])]

parts = rule(
    doc = "Several parts as one target.",
    implementation = _parts_impl,
    attrs = {"deps": attr.label_list(doc = "The parts.", providers = [PartsInfo])},
)

def _cuda_toolchain_impl(ctx):
    cuda, host = ctx.attr.cuda[PartsInfo].parts[0], ctx.attr.host[PartsInfo].parts[0]
    machine = host.facts["machine"]
    if machine not in cuda.facts.get("machines", [machine]):
        fail("the toolkit at CUDA_HOME has no `targets` folder for %s; " % machine +
             "install NVIDIA's cross packages into it, or use a locked --cuda_version")
    return [platform_common.ToolchainInfo(
        arguments = json.encode({
            "mounts": {"_cubinet/" + part.name: part.root.path for part in [cuda, host]},
            "toolchain": {
                "cxx": "_cubinet/%s/%s" % (host.name, host.facts["cxx"]),
                "nm": "_cubinet/%s/%s" % (host.name, host.facts["nm"]),
                "nvcc": "_cubinet/%s/bin/nvcc" % cuda.name,
                "version": cuda.facts["version"],
            },
        }),
        facts = {
            "cuda": cuda.facts["version"],
            "glibc": host.facts["glibc"],
            "machine": machine,
        },
        parts = [cuda, host],
        roots = [cuda.root, host.root],
        targets = cuda.facts.get("targets") or toolkit_targets(cuda.facts["version"]),
    )]

cuda_toolchain = rule(
    doc = "A CUDA toolkit with its host compiler and sysroot.",
    implementation = _cuda_toolchain_impl,
    attrs = {
        "cuda": attr.label(doc = "The toolkit.", providers = [PartsInfo]),
        "host": attr.label(doc = "The host compiler.", providers = [PartsInfo]),
    },
)

def _toolkit_version_impl(ctx):
    toolchain = ctx.toolchains[CUDA_TOOLCHAIN]
    return [FlagInfo(value = struct(version = toolchain.facts["cuda"], targets = toolchain.targets))]

toolkit_version = rule(
    doc = "The CUDA version of the resolved toolchain, and what it compiles for.",
    implementation = _toolkit_version_impl,
    toolchains = [CUDA_TOOLCHAIN],
)

def _python_toolchain_impl(ctx):
    root, packaging = ctx.file.root, ctx.file.packaging
    files, environments = {}, {}
    for target in ctx.attr.steps:
        step = target.label.name
        packs = step.startswith("pack.")
        path = ["/".join([p for p in [target.label.workspace_root, target.label.package] if p])]
        path += [packaging.path] if packs else []
        files[step] = depset([root] + ([packaging] if packs else []), transitive = [target.files])
        environments[step] = {"PYTHONHASHSEED": "0", "PYTHONPATH": ":".join(path)}
    return [platform_common.ToolchainInfo(
        interpreter = "%s/%s" % (root.path, ctx.attr.interpreter),
        # No site-packages, no bytecode written into the inputs, and no current folder on the path.
        flags = ["-SBP", "-Xutf8"],
        files = files,
        environments = environments,
    )]

python_toolchain = rule(
    doc = "The interpreter that runs cubinet's steps, with the files of each step.",
    implementation = _python_toolchain_impl,
    attrs = {
        "interpreter": attr.string(doc = "Its path below `root`."),
        "packaging": attr.label(doc = "The libraries that pack wheels.", allow_single_file = True),
        "root": attr.label(doc = "The interpreter's folder.", allow_single_file = True),
        "steps": attr.label_list(doc = "A filegroup for each step, named after its module."),
    },
)
