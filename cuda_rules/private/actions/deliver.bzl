"""The program that `bazel run` starts for a `kernel_wheels` target."""

load(":python.bzl", "PYTHON_TOOLCHAIN")

_STEP = "pack.steps.deliver"

def _in_runfiles(path):
    return "../" + path.removeprefix("external/") if path.startswith("external/") else path

def deliver_script(ctx, wheels):
    """Writes it.

    Args:
      ctx: of `kernel_wheels`.
      wheels: their folders.

    Returns:
      The script, and its runfiles.
    """
    python = ctx.toolchains[PYTHON_TOOLCHAIN]
    path = python.environments[_STEP]["PYTHONPATH"].split(":")[0]
    words = ["env", "PYTHONPATH=" + _in_runfiles(path), _in_runfiles(python.interpreter)]
    words += python.flags + ["-m", "cubinet." + _STEP, ctx.attr.package]
    words += [wheel.short_path for wheel in wheels] + ["--"]
    quoted = " ".join(["'%s'" % word.replace("'", "'\\''") for word in words])
    script = ctx.actions.declare_file(ctx.label.name + ".deliver")
    ctx.actions.write(script, '#!/bin/sh\nexec %s "$@"\n' % quoted, is_executable = True)
    return script, ctx.runfiles(wheels, transitive_files = python.files[_STEP])
