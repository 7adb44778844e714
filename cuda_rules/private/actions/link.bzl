"""CudaLink."""

load(":python.bzl", "argument_lines", "run_step")

def link(ctx, name, module, params, objects, fatbins, images):
    """Links one module.

    Args:
      ctx: the rule's.
      name: the module's file name below the target's folder.
      module: struct(recipe, embeds, libs, environment), which all links of the target share.
      params: the variant's.
      objects: a File for each of the recipe's units, with None for one that is left out.
      fatbins: likewise, with None for a unit without device code.
      images: the PTX gencode of each gencode, for a device link.

    Returns:
      The module, and its deflated copy for wheels.
    """
    output = ctx.actions.declare_file("%s/%s" % (ctx.label.name, name))
    deflated = ctx.actions.declare_file("_cubinet/%s/deflated/%s.zip" % (ctx.label.name, name))
    lines = argument_lines(ctx)
    lines.add(json.encode({
        "embeds": {symbol: file.path for symbol, file in module.embeds.items()},
        "fatbins": [file.path if file else "" for file in fatbins],
        "images": images,
        "libraries": [file.path for file in module.libs],
        "objects": [file.path if file else "" for file in objects],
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
        inputs = [module.recipe] + module.embeds.values() + module.libs + [f for f in objects + fatbins if f],
        outputs = [output, deflated],
        tools = module.environment.tools,
    )
    return output, deflated
