"""CudaLink."""

load(":python.bzl", "argument_lines", "each_source", "run_step")

def link(ctx, name, module, params, units, images):
    """Links one module.

    Args:
      ctx: the rule's.
      name: the module's file name below the target's folder.
      module: struct(recipe, embeds, archives, libs, environment), which all links of the target share.
      params: the variant's.
      units: for each of the recipe's, a dict with those of its `object`, `fatbin`, `gaps` and
        `listing` that it has.
      images: the PTX gencode of each gencode, for a device link.

    Returns:
      The module, and its deflated copy for wheels.
    """
    output = ctx.actions.declare_file("%s/%s" % (ctx.label.name, name))
    deflated = ctx.actions.declare_file("_cubinet/%s/deflated/%s.zip" % (ctx.label.name, name))
    lines = argument_lines(ctx)
    lines.add(json.encode({
        "archives": {file.basename: file.path for file in module.archives},
        "embeds": {symbol: file.path for symbol, file in module.embeds.items()},
        "images": images,
        "libraries": [file.path for file in module.libs],
        "units": [
            {kind: file.path for kind, file in files.items()} | each_source(files.get("listing"), files.values())
            for files in units
        ],
    }))
    run_step(
        ctx,
        step = "compile.steps.link",
        mnemonic = "CudaLink",
        message = "Linking %{output}",
        arguments = module.environment.arguments + [
            {"deflated": deflated.path, "output": output.path, "params": params, "recipe": module.recipe.path},
        ],
        lines = lines,
        inputs = [module.recipe] + module.embeds.values() + module.archives + module.libs + [f for files in units for f in files.values()],
        outputs = [output, deflated],
        tools = module.environment.tools,
    )
    return output, deflated
