"""CudaIndex."""

load(":step.bzl", "run_step")

def index_tree(ctx, root, name, includes):
    """Summarizes a folder that enters compiles whole.

    Args:
      ctx: the context of the rule.
      root: the source directory.
      name: tells this index from the target's others.
      includes: the folders in it that are on the search path.

    Returns:
      The index.
    """
    index = ctx.actions.declare_file("_cubinet/%s/%s.index.json" % (ctx.label.name, name))
    run_step(
        ctx,
        step = "build.steps.index",
        mnemonic = "CudaIndex",
        message = "Indexing the headers of %{label}",
        fields = {"includes": includes, "output": index.path, "root": root.path},
        inputs = [root],
        outputs = [index],
    )
    return index
