"""The scan, which finds the files that sources reach, and the recipe that follows from them."""

load("@cubinet_toolchains//:graph.plans.bzl", "plan_source")
load("//cuda_rules/private:providers.bzl", "FlagInfo")
load(":step.bzl", "argument", "argument_lines", "paths", "run_step")

# One action for several sources pays for the declared headers once. With more sources in it, their
# compiles would wait too long for the last one's scan.
_SOURCES_PER_SCAN = 16

def _batches(sources):
    """Keeps the order. A generated folder is a batch by itself."""
    batches = [{}]
    for file, fields in sources.items():
        if len(batches[-1]) == _SOURCES_PER_SCAN or file.is_directory:
            batches.append({})
        batches[-1][file] = fields
        if file.is_directory:
            batches.append({})
    return [batch for batch in batches if batch]

def scan(target, sources, headers, environment, recipe = None):
    """Scans a target's sources. The result serves every variant and gencode.

    Args:
      target: from `new_target`.
      sources: each File or generated folder, with the fields of its `cubinet.core.recipe.Unit`.
      headers: a depset of every header that they may include.
      environment: from `compile_environment`.
      recipe: the other fields of the recipe, if nothing but these sources enters it.

    Returns:
      A unit for each source, and the finished recipe if one scan could write it. A unit is a struct
      with the source's `plan`, the `arguments` of its actions, its `scanned` file, the `recipe` of
      its batch, its `memory_mb`, and for a folder the `listing` of its sources.
    """
    batches = _batches(sources)
    whole = recipe != None and len(batches) == 1 and not list(sources)[0].is_directory
    units = [
        unit
        for number, batch in enumerate(batches)
        for unit in _scan_batch(target, number, batch, headers, environment, recipe if whole else {})
    ]
    return units, (units[0].recipe if whole else None)

def _scan_batch(target, number, sources, headers, environment, recipe):
    ctx, stage = target.ctx, target.pipeline.SCAN
    outputs = {"output": ctx.actions.declare_file("_cubinet/%s/scan.%d.recipe" % (ctx.label.name, number))}
    units, scanned, shared = [], {}, list(environment.arguments)
    for file, fields in sources.items():
        path = fields["source"]
        name = "_cubinet/%s/scan/%s" % (ctx.label.name, path)
        scanned[path] = (ctx.actions.declare_directory if file.is_directory else ctx.actions.declare_file)(name + ".scanned")
        if file.is_directory:
            outputs["listing"] = ctx.actions.declare_file(name + ".sources")
        plan, values = plan_source(target.pipeline, target.asked, target.choices, fields)
        shared.append(argument({"units": {path: fields}}))
        units.append(struct(
            arguments = (argument({"unit": fields}), argument(values)),
            listing = outputs.get("listing"),
            memory_mb = ctx.attr.memory_mb,
            plan = plan,
            recipe = outputs["output"],
            scanned = scanned[path],
        ))

    # Not `map_each`, which runs Starlark for every header of every source, on a cache hit too.
    files, lines = depset(list(sources), transitive = [headers]), argument_lines(ctx)
    lines.add_all(files, format_each = "+%s")

    # The scan looks at the workspace's links, which neither a key nor a remote worker would have.
    links = ctx.attr._links[FlagInfo].value
    run_step(
        ctx,
        step = stage.step,
        mnemonic = stage.mnemonic,
        message = "Scanning the sources of %{label}",
        fields = paths(outputs) | {"indexes": paths(environment.indexes), "links": links, "recipe": recipe, "scanned": paths(scanned)},
        shared = shared + [lines],
        inputs = depset(environment.indexes.values() + target.toolchain.environment.roots, transitive = [files]),
        outputs = outputs.values() + scanned.values(),
        local = bool(links),
    )
    return units

def write_recipe(ctx, units, fields, embeds = {}, archives = {}):
    """Declares CudaKey, which joins the recipes of several scans.

    Args:
      ctx: the context of the rule.
      units: from `scan`, in link order.
      fields: the other fields of a `cubinet.core.recipe.Recipe`.
      embeds: the File behind each symbol.
      archives: the static libraries, by name.

    Returns:
      The recipe.
    """
    recipe = ctx.actions.declare_file("_cubinet/%s/recipe.json" % ctx.label.name)
    scans, lines = list({unit.recipe: None for unit in units}), argument_lines(ctx)
    lines.add_all(scans, format_each = "+%s")
    lines.add(json.encode({"archives": [(name, file.path) for name, file in archives.items()], "embeds": paths(embeds)}))
    run_step(
        ctx,
        step = "build.steps.key",
        mnemonic = "CudaKey",
        message = "Computing the key of %{label}",
        fields = {"output": recipe.path, "recipe": fields},
        shared = [lines],
        inputs = scans + embeds.values() + archives.values(),
        outputs = [recipe],
    )
    return recipe
