"""Which gencodes a target compiles, and which wheel gets each."""

load(":gencodes.bzl", "parse_gencodes", "toolkit_targets")
load(":providers.bzl", "GencodesInfo")

def _target(text):
    gencodes, error = parse_gencodes(text)
    if error or len(gencodes) != 1:
        fail("`gencodes` maps one architecture to one, such as 10.0a to 10.0f. " + (error or text))
    return gencodes[0].target

def select_gencodes(ctx, archs, cuda):
    """Applies a target's `gencodes` and support range to `--cuda_archs`.

    Args:
      ctx: of a compile rule.
      archs: the targets that it supports.
      cuda: the toolkit's version.

    Returns:
      A struct(name, target, source, asked) for each image that was asked for and is supported.
      Several of them may have one name.
    """
    served = {_target(asked): by and _target(by) for asked, by in ctx.attr.gencodes.items()}
    selected = []
    for gencode in ctx.attr._archs[GencodesInfo].gencodes:
        by = served.get(gencode.target)
        if by and by not in toolkit_targets(cuda):
            # An older toolkit has no family targets, and the architecture serves itself.
            by = None
        if by != "" and (by or gencode.source) in archs:
            selected.append(struct(
                name = "%s_%s" % (gencode.name.partition("_")[0], by or gencode.target),
                target = by or gencode.target,
                source = by or gencode.source,
                asked = gencode.target,
            ))
    return selected

def wheel_gencodes(gencodes):
    """Splits gencodes over the jit-cache wheels.

    Args:
      gencodes: from `select_gencodes`, or those of the flag.

    Returns:
      The names of the gencodes of the fat wheel, and of each architecture's, by wheel.
    """
    wheels = {}
    for gencode in gencodes:
        for wheel in ["jit_cache", "jit_cache_sm" + getattr(gencode, "asked", gencode.target)]:
            wheels.setdefault(wheel, {})[gencode.name] = None
    return {wheel: list(names) for wheel, names in wheels.items()}

WITHOUT_PTX = "-sass"

def image_sets(gencodes):
    """What `wheel_gencodes` gives, and each wheel with PTX once more without it.

    Args:
      gencodes: from `select_gencodes`.

    Returns:
      The names of the gencodes, by wheel or by wheel + `WITHOUT_PTX`.
    """
    sets = wheel_gencodes(gencodes)
    for wheel, names in list(sets.items()):
        cubins = [name for name in names if name.startswith("sm_")]
        if cubins and cubins != names:
            sets[wheel + WITHOUT_PTX] = cubins
    return sets

def wheel_artifacts(kernel, wheel, ptx):
    """What one wheel holds of a kernel.

    Args:
      kernel: KernelInfo.
      wheel: `jit_cache`, `jit_cache_sm90a` or `cubin`.
      ptx: whether PTX may be among it.

    Returns:
      Some of the kernel's artifacts.
    """
    if ptx:
        return [artifact for artifact in kernel.artifacts if artifact.wheel == wheel]
    return [
        struct(packed = a.packed, wheel = wheel, params = a.params, gencodes = a.gencodes, python = a.python)
        for a in kernel.artifacts
        if a.wheel.removesuffix(WITHOUT_PTX) == wheel and all([n.startswith("sm_") for n in a.gencodes])
    ]
