"""What a compile sees besides its scanned files: the toolchain and the binding's headers."""

CUDA_TOOLCHAIN = Label("//cuda_rules:toolchain_type")

def compile_environment(ctx, headers = [], trees = []):
    """Describes the mirror's mounts.

    Args:
      ctx: of a rule that has `CUDA_TOOLCHAIN`.
      headers: the parts that hold the binding's headers.
      trees: the vendored trees.

    Returns:
      struct(arguments, tools, indexes), for `run_step`.
    """
    toolchain = ctx.toolchains[CUDA_TOOLCHAIN]
    mounts = {"_cubinet/" + part.name: part.root.path for part in headers}
    mounts |= {tree.root.path: tree.root.path for tree in trees}
    includes = ["_cubinet/%s/%s" % (p.name, f) for p in headers for f in p.facts["includes"]]
    return struct(
        arguments = [toolchain.arguments, json.encode({"mounts": mounts, "sdk_includes": includes})],
        tools = [item.root for item in toolchain.parts + headers + trees],
        indexes = [item.index for item in toolchain.parts + headers + trees],
    )
