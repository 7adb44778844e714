"""The kinds of wheel, which also name the output groups. Portable: see `cubinet.graph`."""

LIBRARY = "library"
FAT = "jit_cache"
CUBIN = "cubin"
# These three together hold every file of a library.
WHOLE = (LIBRARY, FAT, CUBIN)


def of_group(group: str) -> str:
    """The kind of the jit-cache wheel for one architecture, such as `sm90a`."""
    return f"{FAT}_{group}"


def group_of(kind: str) -> str:
    """The architecture of a jit-cache wheel. That of the fat wheel is empty."""
    return kind.removeprefix(FAT).removeprefix("_")


def provider(package: str, kind: str, flavor: str = "") -> str:
    """The name of a provider's distribution, and of its Python package.

    `flavor` tells it from others of its kind, where no local version does: `cu13`, `torch2_13_0`.
    """
    start = FAT if kind.startswith(FAT) else CUBIN
    return f"{package}_{start}" + (flavor and "_" + flavor) + kind.removeprefix(start)


def of_torch(release: str) -> str:
    """What a flavor has for a release of torch, such as `torch2_13_0`."""
    return "torch" + release.replace(".", "_").replace("+", "_")
