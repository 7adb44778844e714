"""What a binding sees of a link, and adds to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module


@dataclass
class Link:
    name: str
    """The variant's name in a process."""
    import_name: str
    """If there is one, the module keeps the names of its sources instead."""
    subject: str
    """Starts every error."""
    binding: str
    hermetic: bool
    symbols: list[str]
    """All that the objects define, the local ones too."""
    needed: tuple[str, ...]
    """What the objects need of the process."""
    empty_library: Callable[[str], str]
    """Makes a library that has nothing but this soname, and gives its path."""
    exports: list[str]
    imports: list[str]
    """The symbols that may stay undefined. At first they are the `needed` ones."""
    glue: list[str] = field(default_factory=list)
    """C++ to compile into the module."""
    options: list[str] = field(default_factory=list)
    """For ld."""
    libraries: list[str] = field(default_factory=list)

    def add_glue(self, binding: str) -> None:
        """Adds the file `glue.cc` of a binding's folder, which may lie in a zip file."""
        package = import_module(f"cubinet.bindings.{binding}")
        read = getattr(package.__loader__, "get_data")  # noqa: B009
        self.glue.append(read(f"{package.__path__[0]}/glue.cc").decode())
