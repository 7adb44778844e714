"""kernel_wheels."""

load("@cubinet_toolchains//:core.wheel_names.bzl", "CUBIN", "FAT", "LIBRARY", "of_torch", provider_name = "provider")
load("@cubinet_toolchains//:graph.plans.bzl", "wheel_gencodes")
load("//cuda_rules/private:providers.bzl", "FlagInfo", "GencodesInfo", "KernelInfo")
load("//cuda_rules/private:variants.bzl", "is_identifier")
load("//cuda_rules/private/actions:layout.bzl", "pack_layout")
load("//cuda_rules/private/actions:pack.bzl", "pack_library", "pack_mirror", "pack_provider", "read_metadata", "several_torches")
load("//cuda_rules/private/actions:script.bzl", "step_script")
load("//cuda_rules/private/actions:step.bzl", "PYTHON_TOOLCHAIN")
load(":artifacts.bzl", "collect_artifacts")
load(":wheel_runtime.bzl", "wheel_runtime")

def _kernels(ctx):
    labels = {}
    for target in ctx.attr.kernels:
        kernel = target[KernelInfo]
        if labels.setdefault(kernel.name, target.label) != target.label:
            fail("%s and %s have one name; rename one" % (labels[kernel.name], target.label))
    kernels = [target[KernelInfo] for target in ctx.attr.kernels]
    return sorted(kernels, key = lambda kernel: kernel.name)

def _provider_extras(ctx, flavor, torches, wheels):
    """The providers that each extra installs. `wheels` has the kinds that this build makes."""
    if not ctx.attr.standalone:
        if ctx.attr.provider_extras:
            fail("`provider_extras` needs `standalone = True`")
        return {}
    extras = {}
    for text in ctx.attr.provider_extras or [flavor + "_" + of_torch(torch) for torch in torches] or [flavor]:
        words = text.strip().lower().replace("_", "-").replace(".", "-").split("-")
        if not all([word.isalnum() for word in words]) or not words[0][-1].isdigit():
            fail("`provider_extras` has %r; write an entry as %s or %s-ARCHITECTURE" % (text, flavor, flavor))
        if words[0] == flavor and bool(torches) != ("torch" in text.lower()):
            fail("`provider_extras` has %r, but an entry names a release, as in %s-torch2.13.0, exactly if `aten` has several" % (text, flavor))
        flavors = {FAT: "_".join(words), CUBIN: words[0]}
        extras["-".join(words)] = [provider_name(ctx.attr.package, kind, flavors[kind]) for kind in flavors if kind in wheels]
    if flavor not in [extra.partition("-")[0] for extra in extras]:
        fail("this build makes providers for %s, which `provider_extras` lacks; add it" % flavor)
    return extras

def _impl(ctx):
    if not is_identifier(ctx.attr.package):
        fail("`package` is %r, but must be the name that Python imports" % ctx.attr.package)
    own = [name for name in ["version", "extras", "license", "requires", "summary"] if getattr(ctx.attr, name)]
    if ctx.attr.metadata and own:
        fail("`metadata` and `%s` are both set; state it in `metadata` alone" % own[0])
    if not ctx.attr.metadata and not ctx.attr.version:
        fail('there is no version; set `metadata = ["pyproject.toml"]`, or `version`')
    project = {
        "extras": ctx.attr.extras,
        "license": ctx.attr.license,
        "package": ctx.attr.package,
        "requires": ctx.attr.requires,
        "size_limit_mb": ctx.attr.size_limit_mb,
        "standalone": ctx.attr.standalone,
        "stated": read_metadata(ctx, ctx.attr._version[FlagInfo].value),
        "summary": ctx.attr.summary,
        "version": ctx.attr._version[FlagInfo].value or ctx.attr.version,
    }
    build = ctx.attr.kernels[0][KernelInfo].build if ctx.attr.kernels else ctx.attr._archs[GencodesInfo]
    if ctx.attr.layout:
        return _outputs(ctx, pack_layout(ctx, project, build), [])
    kernels = _kernels(ctx)
    artifacts = collect_artifacts(ctx.attr.artifacts, kernels)
    wheels = {}
    modules = [kernel for kernel in kernels if kernel.binding]
    for wheel in wheel_gencodes(build.asked.choices) if modules else []:
        wheels[wheel] = pack_provider(ctx, project, wheel, modules, {}, build)
    cubins = [kernel for kernel in kernels if not kernel.binding]
    if cubins or artifacts.files:
        wheels[CUBIN] = pack_provider(ctx, project, CUBIN, cubins, artifacts.files, build)
    mirrored = wheels.values() if ctx.attr.mirrors else []
    mirror = [pack_mirror(ctx, mirrored)] if mirrored else []
    extras = _provider_extras(ctx, build.platform["flavor"], several_torches(kernels), wheels)
    wheels[LIBRARY] = pack_library(ctx, project, kernels, artifacts, mirrored, extras)
    return _outputs(ctx, wheels, mirror)

def _outputs(ctx, wheels, mirror):
    fields = {"wheels": [wheel.short_path for wheel in wheels.values()]}
    script, runfiles = step_script(ctx, "pack.steps.deliver", fields, depset(wheels.values()))
    groups = {name: [file] for name, file in wheels.items()}
    records = depset(transitive = [kernel[OutputGroupInfo].records for kernel in ctx.attr.kernels])
    return [
        DefaultInfo(files = depset(wheels.values() + mirror), executable = script, runfiles = runfiles),
        OutputGroupInfo(records = records, mirror = mirror, **groups),
    ]

def _archs_without_kernels(kernels):
    """The kernels say which toolkit the wheels are for. Without any, the default vendor's is."""
    return None if kernels else Label("//cuda_rules:archs")

def _loader(standalone):
    return Label("//python:loader") if standalone else None

_kernel_wheels = rule(
    doc = "Packs kernels into wheels. Use the macro `kernel_wheels`.",
    implementation = _impl,
    attrs = {
        "artifacts": attr.label_list(doc = """Further files: cubins and headers of any rule, for the
cubin wheel, and the `:packed` or `:fetched` target of a third party.""", allow_files = True),
        "extras": attr.string_list_dict(doc = "The library wheel's optional requirements."),
        "jit": attr.bool(doc = "Whether the library wheel has the kernels' sources, for the JIT.", default = True),
        "kernels": attr.label_list(doc = "`cuda_module` and `cuda_cubins` targets.", providers = [KernelInfo]),
        "layout": attr.string(doc = """For a library with a loader of its own: the path of each module,
such as `{wheel}/{name}.so`. See docs/layouts.md."""),
        "license": attr.string(doc = "An SPDX expression."),
        "metadata": attr.label_list(doc = """pyproject.toml, setup.py or PKG-INFO, and the files that it
names, such as the readme. It takes the place of `version`, `summary`, `license`, `requires` and `extras`.""", allow_files = True),
        "mirrors": attr.string_list(doc = """Where the `mirror` output will be served. The library
wheel then pins it, and fetches from it what no installed wheel holds."""),
        "package": attr.string(doc = "The Python package, and the wheels' name.", mandatory = True),
        "provider_extras": attr.string_list(doc = """The extras of a standalone library that install a
provider, such as `cu12` and `cu13`. The default is the one of this build's toolkit."""),
        "ptx": attr.bool(doc = "Whether the wheels hold the PTX that `--cuda_archs` asks for.", default = True),
        "requires": attr.string_list(doc = """The library wheel's requirements. Unless it is `standalone`,
write `cubinet @ URL` among them, or have users install cubinet."""),
        "size_limit_mb": attr.int(doc = "The most MiB that one wheel may have. A larger jit-cache or cubin wheel is split.", default = 2048),
        "srcs": attr.label_list(doc = """The library wheel's Python files and data. Each keeps its
path below its Bazel package.""", allow_files = True),
        "standalone": attr.bool(doc = """Whether the library wheel carries the loader, and all wheels have
names and versions that a public index takes. See docs/publishing.md."""),
        "strip_prefix": attr.string(doc = "A folder to remove from the start of those paths."),
        "summary": attr.string(doc = "One line about the library."),
        "version": attr.string(doc = "The version, unless `--wheel_version` is given."),
        "_archs": attr.label(default = _archs_without_kernels),
        "_loader": attr.label(default = _loader),
        "_version": attr.label(default = "//cuda_rules:wheel_version"),
    },
    executable = True,
    toolchains = [PYTHON_TOOLCHAIN],
)

def kernel_wheels(name, package, **kwargs):
    """Packs the library, jit-cache, per-architecture jit-cache and cubin wheels.

    Each wheel is also an output group: `library`, `jit_cache`, `jit_cache_sm90a`, `cubin`.
    `bazel run <name> -- DIR` copies the wheels into DIR, and replaces only files of their names.

    Args:
      name: the target. A test or binary with `<name>.runtime` in its `data` loads the kernels
        from its runfiles.
      package: the Python package, and the wheels' name.
      **kwargs: `version`, `kernels`, `srcs` and the rest; see docs/wheels.md.
    """
    _kernel_wheels(name = name, package = package, **kwargs)
    wheel_runtime(
        name = name + ".runtime",
        package = package,
        wheels = name,
        tags = ["manual"],
        **{key: kwargs[key] for key in ["testonly", "visibility"] if key in kwargs}
    )
