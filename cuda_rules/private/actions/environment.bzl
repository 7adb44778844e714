"""What a compile sees besides its scanned files: the toolchain and the binding's headers."""

load(":step.bzl", "argument")

def compile_environment(toolchain, headers = [], trees = []):
    """Describes the sandbox's mounts.

    Args:
      toolchain: the vendor's.
      headers: the parts that hold the binding's headers.
      trees: the vendored trees.

    Returns:
      struct(arguments, roots, indexes). The indexes go by the paths of their roots.
    """
    if not headers and not trees:
        return toolchain.environment
    mounts = {"_cubinet/" + part.name: part.root.path for part in headers}
    mounts |= {tree.root.path: tree.root.path for tree in trees}
    includes = ["_cubinet/%s/%s" % (p.name, f) for p in headers for f in p.facts["includes"]]
    return struct(
        arguments = toolchain.environment.arguments + [argument({"mounts": mounts, "sdk_includes": includes})],
        roots = toolchain.environment.roots + [item.root for item in headers + trees],
        indexes = toolchain.environment.indexes | {item.root.path: item.index for item in headers + trees},
    )
