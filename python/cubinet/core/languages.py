"""Which sources have a device side. Portable: see `cubinet.graph`."""

HOST_LANGUAGES = ("c", "c++", "assembler", "assembler-with-cpp")


def has_device_code(language: str, host_only: bool) -> bool:
    """A generated folder has no language, and may hold any."""
    return language not in HOST_LANGUAGES and not host_only
