"""The repository with a `cuda_module` for each module of FlashInfer's default AOT list."""

# The modules of cubinet with which the generator reads compile commands.
_READERS = [
    "build/words.py",
    "vendors/cuda/compile/flags.py",
    "vendors/cuda/graph/languages.py",
    "vendors/cuda/wrapping.py",
    "wrap/command.py",
]

def _part(ctx, label):
    """The folder in the user's cache. It is gone if that was pruned."""
    folder = ctx.path(label).dirname.get_child("files").realpath
    ctx.watch(folder)
    return folder

def _impl(ctx):
    generator = ctx.path(ctx.attr._generator)
    for path in ctx.attr.locks + generator.dirname.readdir(watch = "yes"):
        ctx.watch(path)
    python, flashinfer, cuda = [_part(ctx, p) for p in [ctx.attr.python, ctx.attr.flashinfer, ctx.attr.cuda]]
    archs = ctx.getenv("FLASHINFER_CUDA_ARCH_LIST") or ctx.attr.archs
    ctx.report_progress("Reading FlashInfer's module specs for " + archs)
    command = [python.get_child("bin/python3.12"), "-Bs", generator, flashinfer, cuda, archs]
    cubinet = ctx.path(ctx.attr._cubinet).dirname
    for reader in _READERS:
        ctx.watch(cubinet.get_child("cubinet", reader))

    # None of the user's PYTHON variables may reach the generator.
    environment = ["env", "-i", "PYTHONPATH=%s" % cubinet, "TMPDIR=" + ctx.os.environ.get("TMPDIR", "")]
    result = ctx.execute(environment + command, quiet = False, timeout = 3600)
    if result.return_code:
        fail("cannot generate FlashInfer's targets:\n" + result.stderr)

flashinfer_aot = repository_rule(
    doc = "Runs the generator. `modules.bzl` lists the targets, and `modules.json` what has none.",
    implementation = _impl,
    attrs = {
        "archs": attr.string(doc = "The architectures, unless FLASHINFER_CUDA_ARCH_LIST is set."),
        "cuda": attr.label(doc = "The BUILD file of the locked toolkit."),
        "flashinfer": attr.label(doc = "The BUILD file of the locked package."),
        "locks": attr.label_list(doc = "The locks of those parts. A change reruns the generator."),
        "python": attr.label(doc = "The BUILD file of the locked Python that can import FlashInfer."),
        "_cubinet": attr.label(default = "@cubinet//python:BUILD.bazel"),
        "_generator": attr.label(default = "//:generator/generate.py"),
    },
)
