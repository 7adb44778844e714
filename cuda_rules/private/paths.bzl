"""Paths that follow from a Bazel package."""

load("@cubinet_toolchains//:graph.paths.bzl", "sandbox_path")

def package_path(file):
    """Gives a file's path below the Bazel package that owns it, whether it is written or generated."""
    owner = "/".join([part for part in [file.owner.workspace_root, file.owner.package] if part])
    return sandbox_path(file.path).removeprefix(owner + "/") if owner else sandbox_path(file.path)

def package_folder(label, folder):
    """Finds the place of an include folder in the sandbox.

    Args:
      label: the label of the target that names the folder.
      folder: the folder's path, relative to that target's package.

    Returns:
      The folder's path, relative to the root of the sandbox.
    """
    parts = []
    for part in (label.package + "/" + folder).split("/"):
        if folder.startswith("/") or (part == ".." and not parts):
            fail("the include folder %r is outside the repository; give a path that is relative to the package, and stays in the repository" % folder)
        if part == "..":
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(([label.workspace_root] if label.workspace_root else []) + parts) or "."
