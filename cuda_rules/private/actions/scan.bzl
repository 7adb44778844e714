"""CudaScan and CudaKey: which files a source reaches, and the recipe that follows from them."""

load("//cuda_rules/private:languages.bzl", "languages")
load("//cuda_rules/private:paths.bzl", "mirror_path")
load("//cuda_rules/private:providers.bzl", "FlagInfo")
load(":environment.bzl", "CUDA_TOOLCHAIN")
load(":python.bzl", "argument_lines", "each_source", "run_step")

def scan(ctx, source, fields, headers, trees, environment):
    """Scans one source. The result serves every variant and gencode.

    Args:
      ctx: the rule's.
      source: the File, or a generated folder of sources.
      fields: the fields of its `cubinet.core.recipe.Unit`.
      headers: depset of every header that it may include.
      trees: the vendored trees.
      environment: from `compile_environment`.

    Returns:
      The unit: a struct with its `arguments`, the `tree` of reached files, the `ambient` tree of
      those that CudaHost may read, and what the rules need of its fields. A folder also has
      the `listing` of its sources, and each of its trees then holds one tree for each source.
    """
    path = mirror_path(source)
    tree = ctx.actions.declare_directory("_cubinet/%s/scan/%s" % (ctx.label.name, path))
    has_device_code = source.is_directory or (fields["language"] == "cu" and not fields["host_only"])
    outputs = {"output": tree}
    if has_device_code:
        outputs["ambient"] = ctx.actions.declare_directory(tree.basename + ".ambient", sibling = tree)
    unit = json.encode({"unit": fields})
    lines = argument_lines(ctx)
    files = depset([source], transitive = [headers])

    # Not `map_each`, which runs Starlark for every header of every source, on a cache hit too.
    lines.add_all(files, format_each = "+%s")
    arguments = {name: file.path for name, file in outputs.items()}
    arguments["indexes"] = [index.path for index in environment.indexes]
    listing = None
    if source.is_directory:
        listing = ctx.actions.declare_file(tree.basename + ".sources", sibling = tree)
        arguments |= each_source(listing, outputs.values()) | {"languages": languages(fields["copts"])}

    # The scan looks at the workspace's links, which neither a key nor a remote worker would have.
    links = ctx.attr._links[FlagInfo].value
    if links:
        arguments["links"] = links
    run_step(
        ctx,
        step = "compile.steps.scan",
        mnemonic = "CudaScan",
        message = "Scanning " + path,
        arguments = environment.arguments + [unit, arguments],
        lines = lines,
        inputs = depset(environment.indexes, transitive = [files]),
        outputs = outputs.values() + ([listing] if listing else []),
        tools = ctx.toolchains[CUDA_TOOLCHAIN].roots,
        local = bool(links),
    )
    return struct(
        ambient = outputs.get("ambient"),
        arch_defines = tuple([(name, tuple(targets)) for name, targets in fields["arch_defines"].items()]),
        arguments = unit,
        has_device_code = has_device_code,
        listing = listing,
        memory_mb = ctx.attr.memory_mb,
        optional = "only_for" in fields,
        path = path,
        supports = tuple(fields["supports"]),
        tree = tree,
        trees = tuple(trees),
    )

def scanned_files(unit):
    """The outputs of a unit's scan that its recipe and the library wheel need."""
    return [unit.tree] + ([unit.listing] if unit.listing else [])

def write_recipe(ctx, units, fields, embeds = {}, archives = []):
    """Declares CudaKey.

    Args:
      ctx: the rule's.
      units: from `scan`, in link order.
      fields: the other fields of a `cubinet.core.recipe.Recipe`.
      embeds: the File behind each symbol.
      archives: the static libraries.

    Returns:
      The recipe.
    """
    recipe = ctx.actions.declare_file("_cubinet/%s/recipe.json" % ctx.label.name)
    lines = argument_lines(ctx)
    inputs = embeds.values() + archives
    fields = fields | {"embeds": {symbol: file.path for symbol, file in embeds.items()}}
    fields["archives"] = [(file.basename, file.path) for file in archives]
    for unit in units:
        indexes = {tree.root.path: tree.index.path for tree in unit.trees}
        item = json.decode(unit.arguments) | {"indexes": indexes, "tree": unit.tree.path}
        lines.add(json.encode({"units": [item | each_source(unit.listing, [unit.tree])]}))
        inputs += scanned_files(unit) + [tree.index for tree in unit.trees]
    run_step(
        ctx,
        step = "compile.steps.key",
        mnemonic = "CudaKey",
        message = "Computing the key of %{label}",
        arguments = [{"output": recipe.path, "recipe": fields}],
        lines = lines,
        inputs = inputs,
        outputs = [recipe],
    )
    return recipe
