"""Paths in the mirror, where sources and generated files lie together as they do in a checkout."""

def mirror_path(file):
    """A file's path without any configuration in it."""
    path = file.short_path
    return "external" + path[2:] if path.startswith("../") else path

def package_path(file):
    """A file's path below its own package."""
    owner = "/".join([part for part in [file.owner.workspace_root, file.owner.package] if part])
    return mirror_path(file).removeprefix(owner + "/") if owner else mirror_path(file)

def package_folder(label, folder):
    """Resolves an include folder.

    Args:
      label: the target that names it.
      folder: relative to that target's package.

    Returns:
      Its path in the mirror.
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
