"""Runs one of cubinet's Python steps under `bazel run`."""

load(":python.bzl", "PYTHON_TOOLCHAIN")

def _in_runfiles(path):
    return "../" + path.removeprefix("external/") if path.startswith("external/") else path

def step_script(ctx, step, arguments, files):
    """Writes the target's executable.

    Args:
      ctx: of a rule that has `PYTHON_TOOLCHAIN`.
      step: the module below `cubinet`.
      arguments: its first arguments. The user's follow.
      files: depset of the files that it reads.

    Returns:
      The script, and its runfiles.
    """
    python = ctx.toolchains[PYTHON_TOOLCHAIN]
    path = python.environments[step]["PYTHONPATH"].split(":")[0]
    words = ["env", "PYTHONPATH=" + _in_runfiles(path), _in_runfiles(python.interpreter)]
    words += python.flags + ["-m", "cubinet." + step] + arguments
    quoted = " ".join(["'%s'" % word.replace("'", "'\\''") for word in words])
    script = ctx.actions.declare_file("%s.%s" % (ctx.label.name, step.rpartition(".")[2]))
    ctx.actions.write(script, '#!/bin/sh\nexec %s "$@"\n' % quoted, is_executable = True)
    return script, ctx.runfiles(transitive_files = depset(transitive = [files, python.files[step]]))
