"""Runs one of cubinet's modules for a repository rule."""

PROVISION_ATTRS = {"_python": attr.label(default = "//python:BUILD.bazel")}

def provision(ctx, module, arguments, quiet):
    """Runs it with the host's Python, since the locked one is itself a part.

    Args:
      ctx: the context of a repository rule with `PROVISION_ATTRS`.
      module: the module's name.
      arguments: its arguments.
      quiet: whether to keep its output from the terminal.

    Returns:
      The result of `ctx.execute`.
    """
    python = ctx.which("python3")
    if not python:
        fail("cubinet installs its tools with python3 (3.10 or later) and pip; put it on PATH")
    return ctx.execute(
        [python, "-B", "-m", module] + arguments,
        working_directory = str(ctx.path(ctx.attr._python).dirname),
        quiet = quiet,
        timeout = 3600,
    )

def part_build_file(mount, facts):
    """The BUILD file of a repository whose `files` folder compiles see at `_cubinet/<mount>`."""
    return """\
load("@cubinet//cuda_rules/private/rules:toolchain.bzl", "part")

exports_files(["files"])

part(name = "part", root = "files", mount = %r, facts = %r, visibility = ["//visibility:public"])
""" % (mount, json.encode(facts))
