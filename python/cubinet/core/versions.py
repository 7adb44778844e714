"""Compares versions. Portable: see `cubinet.graph`."""


def release(version: str) -> tuple[int, ...]:
    """The leading numbers, so that `2.10.0a0+git` counts as 2.10.0."""
    numbers = version.removesuffix(version.lstrip("0123456789."))
    return tuple(int(number) for number in numbers.split(".") if number)


def build_of(version: str) -> str:
    """What two builds of a package must share in order to have one C++ interface.

    `2.13.0+cu130` is a build of the release 2.13.0, but `2.13.0a0+git1f3` is one of other sources.
    """
    public = version.partition("+")[0]
    return version if public.strip("0123456789.") else public


def stricter(some: dict[str, str], others: dict[str, str]) -> dict[str, str]:
    """Joins two tables of the oldest usable versions. One that is pinned with `==` always stays."""
    return {
        name: sorted([some.get(name, ""), others.get(name, "")], key=_strictness)[-1]
        for name in some | others
    }


def _strictness(version: str) -> tuple[bool, tuple[int, ...], str]:
    return version.startswith("=="), release(version), version
