"""Makes Bazel's actions of the links that `cubinet.graph.links` asks for."""

load("@cubinet_toolchains//:core.wheel_names.bzl", "group_of")
load(":step.bzl", "argument_lines", "paths", "run_step")

_MEMORY_MB = 512

def new_linker(target, module, variant, python):
    """The function that declares a link of one variant.

    Args:
      target: from `new_target`.
      module: struct(recipe, units, embeds, archives, libs, environment), for all its variants.
      variant: struct(name, params).
      python: the Python version, or "".

    Returns:
      The function. It gives the module as `output`, and its copy for wheels as `deflated`.
    """
    ctx, stage = target.ctx, target.pipeline.LINK

    def link(wheel, made_from, files):
        name = ".".join([word for word in [variant.name, python, group_of(wheel).lstrip("-"), "so"] if word])

        # Reports name an action after its first output.
        # buildifier: disable=unsorted-dict-items
        outputs = {
            "output": ctx.actions.declare_file("%s/%s" % (ctx.label.name, name)),
            "deflated": ctx.actions.declare_file("_cubinet/%s/deflated/%s.zip" % (ctx.label.name, name)),
        }
        files = [own | {"listing": unit.listing} if unit.listing else own for unit, own in zip(module.units, files)]
        lines = argument_lines(ctx)
        lines.add(json.encode({
            "archives": paths(module.archives),
            "embeds": paths(module.embeds),
            "files": [paths(own) for own in files],
            "libraries": [file.path for file in module.libs],
            "made_from": made_from,
        }))
        inputs = [module.recipe] + module.embeds.values() + module.archives.values() + module.libs
        run_step(
            ctx,
            step = stage.step,
            mnemonic = stage.mnemonic,
            message = "Linking %{output}",
            fields = paths(outputs) | {"params": variant.params, "recipe": module.recipe.path},
            shared = module.environment.arguments + [lines],
            inputs = inputs + [file for own in files for file in own.values()] + module.environment.roots,
            outputs = outputs.values(),
            memory_mb = _MEMORY_MB,
        )
        return outputs

    return link
