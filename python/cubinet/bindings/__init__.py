"""The ways in which Python enters a module. Each has a folder here that defines `BINDING`."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

NAMES = ("c", "pybind11", "torch", "tvm_ffi")


class Headers(NamedTuple):
    """Headers that the sources of a binding include."""

    part: str
    """The name of their lock, and of their folder in the sandbox."""
    packages: tuple[str, ...] = ()
    """The installed packages in whose `include` folder the JIT looks for them."""
    header: str = ""
    """A file by which the JIT knows that folder."""
    requirement: str = ""
    """What to install where no package has it."""
    requires: dict[str, str] = {}  # noqa: RUF012
    """What a module then needs at run time. `{}` stands for the installed version."""
    includes: tuple[str, ...] = (".",)
    locked: bool = True
    """Whether a lock has them. Otherwise the JIT always takes the installed ones."""
    lock: str = ""
    """Its name, if that is not `part`."""


class Binding(NamedTuple):
    enter: Callable[[str, str], Any]
    """Loads the module at a path, under the variant's name in the process."""
    entry_point: str
    """What the sources must have, for an error."""
    is_entry_point: Callable[[str, str], bool] = lambda symbol, kind: False
    """Whether to export a symbol. Its kind is a letter of nm."""
    registers: tuple[str, ...] = ()
    """How the functions start through which a module can offer itself with no export."""
    imports: str = "(?!)"
    """A pattern for the symbols that the process defines."""
    headers: tuple[Headers, ...] = ()
    defines: tuple[str, ...] = ()
    files: dict[str, str] = {}  # noqa: RUF012
    """The text of each header that it puts first on the search path."""
    links: tuple[str, ...] = ()
    """Modules whose `bind(link)` adds to the link. They are imported only by a link."""
    per_python: bool = False
    """Whether a module includes Python's headers, and serves one Python version."""
    oldest_python: str = ""
    """If a module is on Python's limited API, the version whose headers it includes."""
    named: bool = False
    """Whether a module takes its variant's name, so that a process can load one file of it."""
    takes_aten: bool = False
    takes_stable_abi: bool = False


class Bound(Protocol):
    """A unit or a kernel. These are the attributes of its target that shape the binding."""

    @property
    def binding(self) -> str: ...
    @property
    def aten(self) -> bool: ...
    @property
    def stable_abi(self) -> str: ...
    @property
    def import_name(self) -> str: ...


def get(name: str) -> Binding:
    binding: Binding = __import__(f"{__name__}.{name}", fromlist=["*"]).BINDING
    return binding


def of(bound: Bound) -> Binding:
    """Its binding, with what its other attributes add."""
    binding = get(bound.binding)
    if bound.stable_abi:
        from cubinet.bindings import torch

        binding = torch.for_release(bound.stable_abi)
    if bound.aten:
        from cubinet.bindings import aten

        binding = aten.extended(binding)
    if bound.import_name:
        from cubinet.bindings import importable

        binding = importable.extended(binding, bound.import_name)
    return binding


def packages() -> dict[str, str]:
    """The package to import for each distribution that some binding needs at run time."""
    headers = (own for name in NAMES for own in get(name).headers)
    return {distribution: own.packages[0] for own in headers for distribution in own.requires}
