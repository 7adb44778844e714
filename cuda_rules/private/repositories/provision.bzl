"""Runs one of cubinet's modules for a repository rule."""

PROVISION_ATTRS = {"_python": attr.label(default = "//python:BUILD.bazel")}

def provision(ctx, module, arguments, quiet):
    """Runs a module with this machine's Python, since the locked Python may not be installed yet.

    Args:
      ctx: the context of a repository rule with `PROVISION_ATTRS`.
      module: the module's full name, as `python -m` takes it.
      arguments: the words of its command line.
      quiet: whether to keep its output from the terminal.

    Returns:
      The result of `ctx.execute`.
    """
    python = ctx.which("python3")
    if not python:
        fail("there is no python3 on PATH; cubinet needs one (3.10 or later), with pip, to install its tools")
    return ctx.execute(
        [python, "-B", "-m", module] + arguments,
        working_directory = str(ctx.path(ctx.attr._python).dirname),
        quiet = quiet,
        timeout = 3600,
    )

def lock_facts(ctx, lock):
    """Reads the `facts` of a lock.

    Args:
      ctx: the context of a module extension.
      lock: its label.

    Returns:
      A dict.
    """
    text = ctx.read(lock)

    # An editor may have put a byte order mark first.
    fields = json.decode(text[text.find("{"):], default = None)
    if type(fields) != "dict":
        fail("%s is not a lock; write it with `cubinet lock`" % lock)
    return fields.get("facts", {})

def torch_build_file(name, version, folder):
    """Gives the BUILD file of a repository with torch's headers in a folder of `files`."""
    return """\
load("@cubinet//cuda_rules:defs.bzl", "torch_headers")

torch_headers(name = %r, root = "files", version = %r, includes = %r, visibility = ["//visibility:public"])
""" % (name, version, [folder, (folder + "/torch/csrc/api/include").removeprefix("./")])

def part_build_file(mount, facts):
    """Gives the BUILD file of a part's repository. The sandbox has the part at `_cubinet/<mount>`."""
    return """\
load("@cubinet//cuda_rules/private/rules:toolchain.bzl", "part")

exports_files(["files"])

part(name = "part", root = "files", mount = %r, facts = %r, visibility = ["//visibility:public"])
""" % (mount, json.encode(facts))
