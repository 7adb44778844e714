"""CudaWheel for a `kernel_wheels` with a `layout`: modules at the paths of another loader."""

load("@cubinet_toolchains//:core.wheel_names.bzl", "FAT", "group_of", provider_name = "provider")
load("@cubinet_toolchains//:graph.plans.bzl", "wheel_gencodes")
load("//cuda_rules/private:providers.bzl", "KernelInfo")
load(":pack.bzl", "pack_wheel", "source_members", "wheel_artifacts")
load(":step.bzl", "argument_lines", "paths")

_UNUSED = ["artifacts", "extras", "mirrors", "provider_extras", "requires", "standalone"]

def _path(layout, target, wheel, artifact):
    fields = artifact.params | {
        "arch": group_of(wheel),
        "name": target[KernelInfo].name,
        "python": artifact.python.replace(".", ""),
        # The name of a wheel that is split off is only known once the modules' sizes are.
        "wheel": "{wheel}",
    }
    pieces = layout.split("{")
    for at in range(1, len(pieces)):
        field, closed, rest = pieces[at].partition("}")
        if not closed or field not in fields:
            known = "}, {".join(sorted(fields))
            fail("`layout` has {%s%s, but for %s it can have {%s}" % (field, closed, target.label, known))
        pieces[at] = str(fields[field]) + rest
    return "".join(pieces)

def _modules(ctx, wheels):
    """Each wheel's files, by path."""
    modules, owners = {wheel: {} for wheel in wheels}, {}
    for target in ctx.attr.kernels:
        if not target[KernelInfo].binding:
            fail("a `layout` places modules, and %s is none; pack it in another kernel_wheels" % target.label)
        for wheel in wheels:
            for artifact in wheel_artifacts(target[KernelInfo], wheel, ctx.attr.ptx):
                path = _path(ctx.attr.layout, target, wheel, artifact)
                installed = path.replace("{wheel}", provider_name(ctx.attr.package, wheel))
                if installed in owners:
                    fail("`layout` puts files of %s and %s at %s. " % (owners[installed], target.label, installed) +
                         "Tell them apart by {name}, {arch}, {wheel}, {python} or a parameter")
                owners[installed] = target.label
                modules[wheel][path] = artifact.packed
    return modules

def _pack(ctx, project, build, wheel, members, requires):
    lines = argument_lines(ctx)
    lines.add(json.encode({"members": paths(members), "platform": build.platform, "requires": requires, "wheel": wheel}))
    return pack_wheel(ctx, "layout", wheel, project, lines, members.values())

def pack_layout(ctx, project, build):
    """Packs a wheel of modules for each architecture, and one of `srcs` that requires them all.

    Args:
      ctx: the context of `kernel_wheels`.
      project: the fields of a `cubinet.pack.project.Project`.
      build: GencodesInfo.

    Returns:
      Each wheel's folder, by the name of its output group.
    """
    for name in _UNUSED:
        if getattr(ctx.attr, name):
            fail("`%s` belongs to wheels that a `layout` does not make; remove it" % name)
    if not ctx.attr.jit:
        fail("a `layout` has no JIT to leave out; remove `jit`")
    archs = [w for w in wheel_gencodes(build.asked.choices) if w != FAT]
    wheels = {}
    for wheel, members in _modules(ctx, archs).items():
        if not members:
            fail("no module of `kernels` supports %s; take it out of --%s_archs" % (group_of(wheel), build.pipeline.NAME))
        wheels[wheel] = _pack(ctx, project, build, wheel, members, [])
    return wheels | {FAT: _pack(ctx, project, build, FAT, source_members(ctx), archs)}
