"""CudaWheel. Each wheel has a folder of its own, since its name is only known when it is packed."""

load("//cuda_rules/private:paths.bzl", "package_path")
load("//cuda_rules/private:selection.bzl", "wheel_artifacts")
load(":python.bzl", "argument_lines", "each_source", "run_step")
load(":scan.bzl", "scanned_files")

def read_metadata(ctx, version):
    """Declares CudaMetadata, if the target has `metadata`.

    Args:
      ctx: of `kernel_wheels`.
      version: that of `--wheel_version`.

    Returns:
      For each step that packs, the files with the project's fields that pyproject.toml gives.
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
    lines.add(json.encode({"files": _paths(files)}))
    run_step(
        ctx,
        step = "pack.steps.metadata",
        mnemonic = "CudaMetadata",
        message = "Reading the metadata of %{label}",
        arguments = [_paths(stated) | {"version": version}],
        lines = lines,
        inputs = files.values(),
        outputs = stated.values(),
    )
    return {step: [file] for step, file in stated.items()}

def pack_wheel(ctx, step, wheel, project, lines, inputs):
    """Declares the action.

    Args:
      ctx: of `kernel_wheels`.
      step: the module in `cubinet.pack.steps`.
      wheel: the name of its output group.
      project: the fields of a `cubinet.pack.project.Project`.
      lines: the step's own arguments.
      inputs: list of File.

    Returns:
      The folder of the wheel and its parts.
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
        arguments = [{"output": folder.path, "project": project, "wheel": wheel}] + ["@" + file.path for file in stated],
        lines = lines,
        inputs = inputs + stated,
        outputs = [folder],
    )
    return folder

def _paths(files):
    return {name: file.path for name, file in files.items()}

def source_members(ctx):
    """The `srcs` of `kernel_wheels`, by their paths in the wheel."""
    return {
        package_path(file).removeprefix(ctx.attr.strip_prefix.rstrip("/") + "/"): file
        for file in ctx.files.srcs
    }

def deflate_tree(ctx, root):
    """Declares CudaDeflate, which only a library wheel asks for.

    Args:
      ctx: of `cuda_library`.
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
        arguments = [{"output": output.path, "root": root.path}],
        inputs = [root],
        outputs = [output],
    )
    return output

def pack_library(ctx, project, kernels, artifacts, providers):
    """Packs the library wheel. Unless it pins mirrors, it depends on no compile.

    Args:
      ctx: of `kernel_wheels`.
      project: the fields of a `cubinet.pack.project.Project`.
      kernels: list of KernelInfo.
      artifacts: from `collect_artifacts`.
      providers: the wheels whose manifests it pins.

    Returns:
      The wheel's folder.
    """
    members = source_members(ctx)
    trees = {tree.root.path: tree.deflated for kernel in kernels for tree in kernel.trees}
    lines = argument_lines(ctx)
    lines.add(json.encode({
        "files": _paths(artifacts.files),
        "kernels": [],
        "listing": artifacts.listing,
        "members": _paths(members),
        "mirrors": ctx.attr.mirrors,
        "providers": [wheel.path for wheel in providers],
        "trees": _paths(trees),
    }))
    inputs = members.values() + artifacts.files.values() + providers + trees.values()
    for kernel in kernels:
        lines.add(json.encode({"kernels": [{
            "name": kernel.name,
            "arch_srcs": kernel.arch_srcs,
            "embeds": _paths(kernel.embeds),
            "exclude": kernel.exclude,
            "gencodes": kernel.gencodes,
            "memory_mb": kernel.memory_mb,
            "params": kernel.params,
            "recipe": kernel.recipe.path,
            "sources": [{"tree": unit.tree.path} | each_source(unit.listing, [unit.tree]) for unit in kernel.sources],
            "supports": kernel.supports,
        }]}))
        inputs += [kernel.recipe] + [file for unit in kernel.sources for file in scanned_files(unit)] + kernel.embeds.values()
    return pack_wheel(ctx, "library", "library", project, lines, inputs)

def pack_provider(ctx, project, wheel, kernels, files, facts):
    """Packs a jit-cache or cubin wheel.

    Args:
      ctx: of `kernel_wheels`.
      project: the fields of a `cubinet.pack.project.Project`.
      wheel: `jit_cache`, `jit_cache_sm90a` or `cubin`.
      kernels: list of KernelInfo. Those without an artifact for this wheel are recorded as such.
      files: the plain files, by name.
      facts: the toolchain's.

    Returns:
      The wheel's folder.
    """
    lines = argument_lines(ctx)
    lines.add(json.encode({"facts": facts, "files": _paths(files), "kernels": []}))
    inputs = files.values()
    for kernel in kernels:
        artifacts = wheel_artifacts(kernel, wheel, ctx.attr.ptx)
        lines.add(json.encode({"kernels": [{
            "arch_srcs": artifacts[0].arch_srcs if artifacts else {},
            "artifacts": [
                {"file": a.packed.path, "gencodes": a.gencodes, "params": a.params, "python": a.python}
                for a in artifacts
            ],
            "facts": kernel.facts,
            "made_from": kernel.made_from,
            "name": kernel.name,
            "recipe": kernel.recipe.path,
            "supports": kernel.supports,
        }]}))
        inputs += [kernel.recipe] + [artifact.packed for artifact in artifacts]
    return pack_wheel(ctx, "provider", wheel, project, lines, inputs)

def pack_mirror(ctx, providers):
    """Writes the folder that a static server offers as a mirror.

    Args:
      ctx: of `kernel_wheels`.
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
        arguments = [{"output": folder.path, "providers": [wheel.path for wheel in providers]}],
        inputs = providers,
        outputs = [folder],
    )
    return folder
