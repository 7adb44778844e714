"""A file's place in the sandbox, where written and generated files lie together."""


def sandbox_path(path: str) -> str:
    """Removes the folder of a configuration from the path that Bazel gives a file."""
    return path.split("/", 3)[3] if path.startswith("bazel-out/") else path
