"""The rules with which the generated repositories describe parts and toolchains."""

load("@cubinet_toolchains//:graph.values.bzl", "Toolkit")
load("//cuda_rules/private:providers.bzl", "FlagInfo", "PartsInfo")
load("//cuda_rules/private/actions:index.bzl", "index_tree")
load("//cuda_rules/private/actions:step.bzl", "PYTHON_TOOLCHAIN", "argument")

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
        "mount": attr.string(doc = "Its name in the sandbox, below `_cubinet/`."),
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

def _toolchain_impl(ctx, pipeline, known_archs):
    own, host = ctx.attr.toolkit[PartsInfo].parts[0], ctx.attr.host[PartsInfo].parts[0]
    machine, version = host.facts["machine"], own.facts["version"]
    if machine not in own.facts.get("machines", [machine]):
        fail("the installed toolkit has no `targets` folder for %s; " % machine +
             "install its maker's cross packages into it, or use a locked --%s_version" % pipeline.NAME)
    archs = own.facts.get("targets") or known_archs(version)
    return [platform_common.ToolchainInfo(
        environment = struct(
            arguments = [argument({
                "mounts": {"_cubinet/" + part.name: part.root.path for part in [own, host]},
                "toolchain": {
                    "archs": archs,
                    "compiler": "_cubinet/%s/%s" % (own.name, pipeline.COMPILER),
                    "cxx": "_cubinet/%s/%s" % (host.name, host.facts["cxx"]),
                    "nm": "_cubinet/%s/%s" % (host.name, host.facts["nm"]),
                    "version": version,
                },
            })],
            indexes = {part.root.path: part.index for part in [own, host]},
            roots = [own.root, host.root],
        ),
        platform = {
            "flavor": pipeline.LOCAL_VERSION + version.partition(".")[0],
            "glibc": host.facts["glibc"],
            "local_version": pipeline.LOCAL_VERSION + version.replace(".", ""),
            "machine": machine,
            "vendor": pipeline.TITLE,
            "version": version,
        },
        toolkit = Toolkit(version, archs),
    )]

def toolchain_rule(vendor, known_archs):
    """Makes the rule of a vendor's toolchain.

    Args:
      vendor: see `//cuda_rules:vendor.bzl`.
      known_archs: a function that gives the architectures of a toolkit whose lock lists none.

    Returns:
      The rule.
    """
    return rule(
        doc = "A toolkit with its host compiler and sysroot.",
        implementation = lambda ctx: _toolchain_impl(ctx, vendor.pipeline, known_archs),
        attrs = {
            "host": attr.label(doc = "The host compiler.", providers = [PartsInfo]),
            "toolkit": attr.label(doc = "The toolkit.", providers = [PartsInfo]),
        },
    )

def toolkit_rule(vendor):
    """Makes the rule whose target holds a vendor's resolved toolchain, for a flag."""
    return rule(
        doc = "The resolved toolchain.",
        implementation = lambda ctx: [FlagInfo(value = ctx.toolchains[vendor.toolchain_type])],
        toolchains = [vendor.toolchain_type],
    )

def _program(ctx, name, files, libraries):
    """Packs some steps into one zip file, and gives what `run_step` needs to run it."""
    root, bundle = ctx.file.root, ctx.actions.declare_file(name + "_steps.zip")
    interpreter = "%s/%s" % (root.path, ctx.attr.interpreter)

    # No site-packages, no bytecode written into the inputs, and no current folder on the path.
    flags, environment = ["-SBP", "-Xutf8"], {"PYTHONHASHSEED": "0"}
    ctx.actions.run(
        executable = interpreter,
        arguments = flags + [file.path for file in [ctx.file._bundler, bundle] + files],
        env = environment,
        inputs = [ctx.file._bundler] + files,
        outputs = [bundle],
        tools = [root],
        mnemonic = "CubinetSteps",
        progress_message = "Packing cubinet's %s steps" % name,
    )
    return struct(
        arguments = flags + [bundle.path],
        environment = environment | {"PYTHONPATH": folder.path for folder in libraries},
        files = [root, bundle] + libraries,
        interpreter = interpreter,
        # The steps that pack wheels are few, and setuptools changes the process that it runs in.
        serves = ctx.attr.workers and not libraries,
    )

def _python_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(
        compile = _program(ctx, "compile", ctx.files._compile, []),
        pack = _program(ctx, "pack", ctx.files._pack, [ctx.file.packaging]),
    )]

python_toolchain = rule(
    doc = "The interpreter that runs cubinet's steps, with their code.",
    implementation = _python_toolchain_impl,
    attrs = {
        "interpreter": attr.string(doc = "Its path below `root`."),
        "packaging": attr.label(doc = "The libraries that pack wheels.", allow_single_file = True),
        "root": attr.label(doc = "The interpreter's folder.", allow_single_file = True),
        "workers": attr.bool(doc = "Whether the compile steps may run in persistent workers."),
        "_bundler": attr.label(default = "//python:cubinet/build/steps/bundle.py", allow_single_file = True),
        "_compile": attr.label(default = "//python:compile_steps"),
        "_pack": attr.label(default = "//python:pack_steps"),
    },
)
