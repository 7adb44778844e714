"""CudaWheel. Each wheel has a folder of its own, since its name is only known when it is packed."""

load("@cubinet_toolchains//:core.wheel_names.bzl", "LIBRARY")
load("@cubinet_toolchains//:graph.plans.bzl", "WITHOUT_PTX")
load("//cuda_rules/private:paths.bzl", "package_path")
load(":step.bzl", "argument_lines", "paths", "run_step")

_MEMORY_MB = 512

def read_metadata(ctx, version):
    """Declares CudaMetadata, if the target has `metadata`.

    Args:
      ctx: the context of `kernel_wheels`.
      version: that of `--wheel_version`.

    Returns:
      For each step that packs, the files with the project's fields that `metadata` gives.
    """
    if not ctx.files.metadata:
        return {}
    stated = {
        step: ctx.actions.declare_file("_cubinet/%s/%s.json" % (ctx.label.name, step))
        for step in ["library", "provider"]
    }

    # A dynamic version may stand in any Python file.
    files = {package_path(file): file for file in ctx.files.srcs + ctx.files.metadata}
    lines = argument_lines(ctx)
    lines.add(json.encode({"files": paths(files)}))
    run_step(
        ctx,
        step = "pack.steps.metadata",
        mnemonic = "CudaMetadata",
        message = "Reading the metadata of %{label}",
        fields = paths(stated) | {"version": version},
        shared = [lines],
        inputs = files.values(),
        outputs = stated.values(),
    )
    return {step: [file] for step, file in stated.items()}

def pack_wheel(ctx, step, wheel, project, lines, inputs):
    """Declares the action.

    Args:
      ctx: the context of `kernel_wheels`.
      step: the module in `cubinet.pack.steps`.
      wheel: the name of its output group.
      project: the fields of a `cubinet.pack.project.Project`.
      lines: the step's own arguments.
      inputs: list of File.

    Returns:
      The folder of the wheel, and of those that are split off it.
    """
    if project["size_limit_mb"] < 1:
        fail("`size_limit_mb` is %d, but must be at least 1" % project["size_limit_mb"])
    project = dict(project)
    stated = project.pop("stated").get("library" if step == "library" else "provider", [])
    folder = ctx.actions.declare_directory("%s/%s" % (ctx.label.name, wheel))
    run_step(
        ctx,
        step = "pack.steps." + step,
        mnemonic = "CudaWheel",
        message = "Packing the %s wheel of %%{label}" % wheel,
        fields = {"output": folder.path, "project": project},
        shared = ["@" + file.path for file in stated] + [lines],
        memory_mb = _MEMORY_MB,
        inputs = inputs + stated,
        outputs = [folder],
    )
    return folder

def wheel_artifacts(kernel, wheel, ptx):
    """What one wheel holds of a kernel.

    Args:
      kernel: KernelInfo.
      wheel: its kind, such as `jit_cache_sm90a`.
      ptx: whether PTX may be among it.

    Returns:
      Some of the kernel's artifacts.
    """
    if ptx:
        return [artifact for artifact in kernel.artifacts if artifact.wheel == wheel]
    return [a for a in kernel.artifacts if a.wheel.removesuffix(WITHOUT_PTX) == wheel and not a.ptx]

def several_torches(kernels):
    """The releases of torch that each get wheels of their own.

    Args:
      kernels: list of KernelInfo.

    Returns:
      The releases in the kernels' `aten`, unless there is only one.
    """
    tied = [kernel for kernel in kernels if kernel.torches]
    for kernel in tied:
        if sorted(kernel.torches) != sorted(tied[0].torches):
            fail("%s and %s have different releases of torch in `aten`; give them the same" % (tied[0].name, kernel.name))
    return sorted(tied[0].torches) if tied and len(tied[0].torches) > 1 else []

def source_members(ctx):
    """The `srcs` of `kernel_wheels`, by their paths in the wheel."""
    return {
        package_path(file).removeprefix(ctx.attr.strip_prefix.rstrip("/") + "/"): file
        for file in ctx.files.srcs
    }

def deflate_tree(ctx, root):
    """Declares CudaDeflate, which only a library wheel asks for.

    Args:
      ctx: the context of `cuda_library`.
      root: the vendored folder.

    Returns:
      Its files as a wheel holds them.
    """
    output = ctx.actions.declare_file("_cubinet/%s/deflated/%s.zip" % (ctx.label.name, package_path(root)))
    run_step(
        ctx,
        step = "pack.steps.deflate",
        mnemonic = "CudaDeflate",
        message = "Compressing " + package_path(root),
        fields = {"output": output.path, "root": root.path},
        inputs = [root],
        outputs = [output],
    )
    return output

def pack_library(ctx, project, kernels, artifacts, providers, extras):
    """Packs the library wheel. Unless it pins mirrors, it depends on no compile.

    Args:
      ctx: the context of `kernel_wheels`.
      project: the fields of a `cubinet.pack.project.Project`.
      kernels: list of KernelInfo.
      artifacts: from `collect_artifacts`.
      providers: the wheels whose manifests it pins.
      extras: the providers that each extra of a standalone library installs.

    Returns:
      The wheel's folder.
    """
    members = source_members(ctx)
    loader = {package_path(file).removeprefix("cubinet/"): file for file in ctx.files._loader}
    trees = {tree.root.path: tree.deflated for kernel in kernels for tree in kernel.trees if ctx.attr.jit}
    lines = argument_lines(ctx)
    lines.add(json.encode({
        "extras": extras,
        "files": paths(artifacts.files),
        "jit": ctx.attr.jit,
        "kernels": [],
        "listing": artifacts.listing,
        "loader": paths(loader),
        "members": paths(members),
        "mirrors": ctx.attr.mirrors,
        "providers": [wheel.path for wheel in providers],
        "trees": paths(trees),
    }))
    inputs = members.values() + artifacts.files.values() + providers + trees.values() + loader.values()
    for kernel in kernels:
        scanned = [unit.scanned for unit in kernel.sources]
        lines.add(json.encode({"kernels": [{
            "embeds": paths(kernel.embeds),
            "index": {
                "arch_srcs": kernel.arch_srcs,
                "exclude": kernel.exclude,
                "gencodes": kernel.gencodes,
                "kernel": kernel.name,
                "memory_mb": kernel.memory_mb,
                "params": kernel.params,
                "supports": kernel.supports,
                "vendor": kernel.build.pipeline.NAME,
            },
            "library_finder": kernel.build.pipeline.LIBRARY_FINDER,
            "recipe": kernel.recipe.path,
            "scanned": [file.path for file in scanned],
        }]}))
        inputs += [kernel.recipe] + scanned + kernel.embeds.values()
    return pack_wheel(ctx, "library", LIBRARY, project, lines, inputs)

def pack_provider(ctx, project, wheel, kernels, files, build):
    """Packs a jit-cache or cubin wheel.

    Args:
      ctx: the context of `kernel_wheels`.
      project: the fields of a `cubinet.pack.project.Project`.
      wheel: `jit_cache`, `jit_cache_sm90a` or `cubin`.
      kernels: list of KernelInfo. Those without an artifact for this wheel are recorded as such.
      files: the plain files, by name.
      build: GencodesInfo.

    Returns:
      The wheel's folder.
    """
    lines = argument_lines(ctx)
    lines.add(json.encode({"files": paths(files), "kernels": [], "platform": build.platform, "torches": several_torches(kernels), "wheel": wheel}))
    inputs = files.values()
    for kernel in kernels:
        artifacts = wheel_artifacts(kernel, wheel, ctx.attr.ptx)
        images = {"arch_srcs": artifacts[0].arch_srcs if artifacts else {}, "made_from": kernel.made_from}
        lines.add(json.encode({"kernels": [{
            "artifacts": [
                {"file": a.packed.path, "gencodes": a.gencodes, "params": a.params, "python": a.python, "torch": a.torch}
                for a in artifacts
            ],
            "images": {name: stated for name, stated in images.items() if stated},
            "name": kernel.name,
            "recipe": kernel.recipe.path,
            "requires": kernel.requires,
            "supports": "" if artifacts else build.pipeline.describe(kernel.supports),
        }]}))
        inputs += [kernel.recipe] + [artifact.packed for artifact in artifacts]
    return pack_wheel(ctx, "provider", wheel, project, lines, inputs)

def pack_mirror(ctx, providers):
    """Writes the folder that a static server offers as a mirror.

    Args:
      ctx: the context of `kernel_wheels`.
      providers: the wheels whose files it holds.

    Returns:
      The folder.
    """
    folder = ctx.actions.declare_directory(ctx.label.name + "/mirror")
    run_step(
        ctx,
        step = "pack.steps.mirror",
        mnemonic = "CudaMirror",
        message = "Writing the mirror of %{label}",
        fields = {"output": folder.path, "providers": [wheel.path for wheel in providers]},
        inputs = providers,
        outputs = [folder],
    )
    return folder
