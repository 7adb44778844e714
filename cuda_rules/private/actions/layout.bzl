"""CudaWheel for a `kernel_wheels` with a `layout`: modules at the paths of another loader."""

load("//cuda_rules/private:providers.bzl", "GencodesInfo", "KernelInfo")
load("//cuda_rules/private:selection.bzl", "wheel_artifacts", "wheel_gencodes")
load(":environment.bzl", "CUDA_TOOLCHAIN")
load(":pack.bzl", "pack_wheel", "source_members")
load(":python.bzl", "argument_lines")

_FRONT = "jit_cache"
_UNUSED = ["artifacts", "extras", "mirrors", "requires"]

def _path(layout, target, wheel, artifact):
    fields = artifact.params | {
        "arch": wheel.removeprefix(_FRONT + "_"),
        "name": target[KernelInfo].name,
        "python": artifact.python.replace(".", ""),
        # A part's name is only known once the modules' sizes are.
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
                installed = path.replace("{wheel}", "%s_%s" % (ctx.attr.package, wheel))
                if installed in owners:
                    fail("`layout` puts files of %s and %s at %s. " % (owners[installed], target.label, installed) +
                         "Tell them apart by {name}, {arch}, {wheel}, {python} or a parameter")
                owners[installed] = target.label
                modules[wheel][path] = artifact.packed
    return modules

def _pack(ctx, project, wheel, members, requires):
    lines = argument_lines(ctx)
    lines.add(json.encode({
        "facts": ctx.toolchains[CUDA_TOOLCHAIN].facts,
        "members": {path: file.path for path, file in members.items()},
        "requires": requires,
    }))
    return pack_wheel(ctx, "layout", wheel, project, lines, members.values())

def pack_layout(ctx, project):
    """Packs a wheel of modules for each architecture, and one of `srcs` that requires them all.

    Args:
      ctx: of `kernel_wheels`.
      project: the fields of a `cubinet.pack.project.Project`.

    Returns:
      Each wheel's folder, by the name of its output group.
    """
    for name in _UNUSED:
        if getattr(ctx.attr, name):
            fail("`%s` belongs to wheels that a `layout` does not make; remove it" % name)
    archs = [w for w in wheel_gencodes(ctx.attr._archs[GencodesInfo].gencodes) if w != _FRONT]
    wheels = {}
    for wheel, members in _modules(ctx, archs).items():
        if not members:
            fail("no module of `kernels` supports %s; take it out of --cuda_archs" % wheel.removeprefix(_FRONT + "_"))
        wheels[wheel] = _pack(ctx, project, wheel, members, [])
    return wheels | {_FRONT: _pack(ctx, project, _FRONT, source_members(ctx), archs)}
