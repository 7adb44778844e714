"""Runs one of cubinet's Python steps under `bazel run`."""

load("@cubinet_toolchains//:graph.paths.bzl", "sandbox_path")
load(":step.bzl", "step_program")

def _in_runfiles(path):
    path = sandbox_path(path)
    return "../" + path.removeprefix("external/") if path.startswith("external/") else path

def step_script(ctx, step, fields, files):
    """Writes the target's executable.

    Args:
      ctx: the context of a rule that has `PYTHON_TOOLCHAIN`.
      step: the module below `cubinet`.
      fields: its arguments. The user's words become the list `paths`.
      files: a depset of the files that it reads.

    Returns:
      The script, and its runfiles.
    """
    program = step_program(ctx, step)
    words = [_in_runfiles(word) for word in [program.interpreter] + program.arguments]
    words.append(json.encode(fields | {"paths": [], "step": step}))
    quoted = " ".join(["'%s'" % word.replace("'", "'\\''") for word in words])
    script = ctx.actions.declare_file("%s.%s" % (ctx.label.name, step.rpartition(".")[2]))
    text = '#!/bin/sh\nfor word do shift; set -- "$@" "+$word"; done\nexec %s "$@"\n' % quoted
    ctx.actions.write(script, text, is_executable = True)
    return script, ctx.runfiles(files = program.files, transitive_files = files)
