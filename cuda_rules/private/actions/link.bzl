"""CudaLink."""

load(":environment.bzl", "CUDA_TOOLCHAIN")
load(":python.bzl", "argument_lines", "run_step")

def link(ctx, name, recipe, params, objects, fatbins):
    """Links one module.

    Args:
      ctx: the rule's.
      name: the module's file name below the target's folder.
      recipe: from `write_recipe`.
      params: the variant's.
      objects: a File for each of the recipe's units.
      fatbins: likewise, with None for a unit without device code.

    Returns:
      The module.
    """
    toolchain = ctx.toolchains[CUDA_TOOLCHAIN]
    module = ctx.actions.declare_file("%s/%s" % (ctx.label.name, name))
    lines = argument_lines(ctx)
    lines.add(json.encode({
        "fatbins": [file.path if file else "" for file in fatbins],
        "objects": [file.path for file in objects],
    }))
    run_step(
        ctx,
        step = "compile.steps.link",
        mnemonic = "CudaLink",
        message = "Linking %{output}",
        arguments = [
            toolchain.arguments,
            {"output": module.path, "params": params, "recipe": recipe.path},
        ],
        lines = lines,
        inputs = [recipe] + objects + [file for file in fatbins if file],
        outputs = [module],
        tools = toolchain.roots,
    )
    return module
