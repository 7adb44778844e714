"""Paths that follow from a Bazel package."""

load("@cubinet_toolchains//:graph.paths.bzl", "sandbox_path")

def package_path(file):
    """A file's path below its own package."""
    owner = "/".join([part for part in [file.owner.workspace_root, file.owner.package] if part])
    return sandbox_path(file.path).removeprefix(owner + "/") if owner else sandbox_path(file.path)

def package_folder(label, folder):
    """Resolves an include folder.

    Args:
      label: the target that names it.
      folder: relative to that target's package.

    Returns:
      Its path in the sandbox.
    """
    parts = []
    for part in (label.package + "/" + folder).split("/"):
        if folder.startswith("/") or (part == ".." and not parts):
            fail("the include folder %r is outside the repository; make it relative" % folder)
        if part == "..":
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(([label.workspace_root] if label.workspace_root else []) + parts) or "."
