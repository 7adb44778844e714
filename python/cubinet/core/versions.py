"""Compares versions. Portable: see `cubinet.graph`."""


def release(version: str) -> tuple[int, ...]:
    """The leading numbers, so that `2.10.0a0+git` counts as 2.10.0."""
    numbers = version.removesuffix(version.lstrip("0123456789."))
    return tuple(int(number) for number in numbers.split(".") if number)
