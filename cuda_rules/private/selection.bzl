"""Which gencodes a target compiles, and which wheel gets each."""

load("//cuda_rules/private/actions:environment.bzl", "CUDA_TOOLCHAIN")
load(":gencodes.bzl", "arch_of", "cubin_runs_on", "parse_gencodes", "ptx_runs_on")
load(":providers.bzl", "GencodesInfo")
load(":support.bzl", "serve")

def _target(text):
    gencodes, error = parse_gencodes(text)
    if error or len(gencodes) != 1 or gencodes[0].name != "sm_" + gencodes[0].source:
        fail("`gencodes` maps one architecture to one, such as 10.0a to 10.0f, with no PTX. " + (error or text))
    return gencodes[0].target

def _served(ctx):
    served = {}
    for asked, by in ctx.attr.gencodes.items():
        if _target(asked) in served:
            fail("`gencodes` has %s twice, in two spellings; keep one" % asked)
        served[_target(asked)] = by and _target(by)
    return served

def supported_gencodes(ctx, supports, gencodes):
    """What `serve` gives with the rule's toolkit."""
    toolchain = ctx.toolchains[CUDA_TOOLCHAIN]
    return serve(supports, gencodes, toolchain.facts["cuda"], toolchain.targets)

def select_gencodes(ctx, archs):
    """Applies a target's `gencodes` and support range to `--cuda_archs`.

    Args:
      ctx: of a compile rule.
      archs: its support range.

    Returns:
      A struct(name, target, source, asked) for each image that was asked for and is supported.
      Several of them may have one name. `asked` names the architecture's wheel.
    """
    toolchain, served = ctx.toolchains[CUDA_TOOLCHAIN], _served(ctx)
    left_out = [arch_of(asked) for asked, by in served.items() if not by]
    selected = []
    for gencode in ctx.attr._archs[GencodesInfo].gencodes:
        kind, arch = gencode.name.partition("_")[0], arch_of(gencode.target)
        by = served.get(gencode.target, "" if arch in left_out else None)
        if by and by not in toolchain.targets:
            # An older toolkit has no family targets, and the architecture serves itself.
            by = None
        if by and not (cubin_runs_on(by, arch, toolchain.facts["cuda"]) if kind == "sm" else ptx_runs_on(by, arch)):
            fail("`gencodes` serves %s by %s_%s, which that GPU cannot run; " % (gencode.name, kind, by) +
                 "name a gencode of its family, or use +PTX in `archs`")
        if by != "":
            selected.append(struct(
                name = "%s_%s" % (kind, by or gencode.target),
                target = by or gencode.target,
                source = by or gencode.source,
                asked = gencode.asked,
            ))
    return supported_gencodes(ctx, archs, selected)

def describe_selection(ctx, archs, gencodes, units):
    """What the loader and the JIT must know to choose as this build did.

    Args:
      ctx: of a rule that makes a kernel.
      archs: its support range.
      gencodes: from `select_gencodes`.
      units: all that it links.

    Returns:
      The `arch_srcs`, `gencodes`, `made_from` and `supports` of its KernelInfo.
    """
    return {
        "arch_srcs": {unit.path: unit.supports for unit in units if unit.optional},
        "gencodes": _served(ctx),
        "made_from": {g.name: g.source for g in gencodes if g.source != g.target},
        "supports": archs,
    }

def wheel_gencodes(gencodes):
    """Splits gencodes over the jit-cache wheels.

    Args:
      gencodes: from `select_gencodes`, or those of the flag.

    Returns:
      The names of the gencodes of the fat wheel, and of each architecture's, by wheel.
    """
    wheels = {}
    for gencode in gencodes:
        for wheel in ["jit_cache", "jit_cache_sm" + gencode.asked]:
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

def _has_ptx(names):
    return any([name.startswith("compute") for name in names])

def _fatbin_for(compiled, wheel, ptx):
    """A source that is not for this wheel's gencodes is still linked, so it needs some fatbin."""
    sets = dict(compiled.images)
    usable = [name for name in sets if ptx or not _has_ptx(sets[name])] or list(sets)
    own = [name for name in usable if name.removesuffix(WITHOUT_PTX) == wheel]
    others = [name for name in usable if name.startswith("jit_cache_sm")]
    if own or wheel == "jit_cache":
        return (own or usable)[0]
    arch = arch_of(wheel.removeprefix("jit_cache_sm"))
    near = [
        name
        for name in others
        for kind, _, target in [image.partition("_") for image in sets[name]]
        if ptx_runs_on(target, arch) and (kind == "compute" or arch_of(target) // 10 == arch // 10)
    ]
    return (near or others)[0]

def link_sets(gencodes, units, compiled):
    """What each wheel's module is linked from. One with PTX is linked once more without it.

    Args:
      gencodes: the module's, from `select_gencodes`.
      units: all that it links.
      compiled: what `compile_object` gave for each of them.

    Returns:
      A struct(gencodes, fatbins, arch_srcs, ptx) by wheel or by wheel + `WITHOUT_PTX`. `fatbins`
      has a File or None for each unit, and `arch_srcs` the images of each such source that is linked.
    """
    sets = {}
    for ptx in [True, False]:
        for wheel, asked in wheel_gencodes(gencodes).items():
            names = [name for name in asked if ptx or name.startswith("sm_")]
            if not names or not (ptx or sets[wheel].ptx):
                continue
            chosen = [_fatbin_for(item, wheel, ptx) if item.fatbins else None for item in compiled]
            images = [dict(item.images)[name] if name else names for item, name in zip(compiled, chosen)]
            sets[wheel if ptx else wheel + WITHOUT_PTX] = struct(
                gencodes = names,
                fatbins = [dict(item.fatbins).get(name) for item, name in zip(compiled, chosen)],
                arch_srcs = {u.path: i for u, item, i in zip(units, compiled, images) if u.optional and item.objects},
                ptx = any([_has_ptx(each) for each in images + [names]]),
            )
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
    return [a for a in kernel.artifacts if a.wheel.removesuffix(WITHOUT_PTX) == wheel and not a.ptx]
