"""The values that pass between a vendor's pipeline and a builder, which is Bazel or the JIT.

A file is whatever the builder uses: a `File` under Bazel, and a path in the JIT. Pairs stand in for
dicts in the values that Bazel keeps in a depset.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Toolkit(NamedTuple):
    version: str
    archs: Sequence[str]
    """The architectures that it compiles for."""


class Choice(NamedTuple):
    """An image to make."""

    gencode: str
    source: str
    """The gencode of the image that it is made from, which may be itself."""
    group: str
    """The architecture whose wheel gets it, as that wheel's name spells it."""


class Asked(NamedTuple):
    """What a whole build asks for."""

    toolkit: Toolkit
    choices: Sequence[Choice]
    values: dict[str, Any]
    """The arguments that follow from it for every compile."""


class Stage(NamedTuple):
    """A kind of action."""

    step: str
    """The module below `cubinet` that runs it."""
    mnemonic: str
    outputs: dict[str, str]
    """The arguments that name its outputs, each with its file's extension."""
    memory_mb: int = 0
    """What a compile needs, unless its target says otherwise. Zero for a stage that is none."""
    reads_headers: bool = False
    """Whether it gets the binding's headers and the vendored trees."""


class Plan(NamedTuple):
    """What is compiled of one source. It is the same for every variant."""

    path: str
    has_device_code: bool
    optional: bool
    """Whether it is one of `arch_srcs`."""
    supports: Sequence[str]
    choices: Sequence[Choice]
    sets: Sequence[tuple[str, Sequence[str]]]
    """The gencodes of each set of images that a link may ask for, by the set's name."""


class Job(NamedTuple):
    """One source in one variant."""

    plan: Plan
    scanned: Any
    """The file with the source and the headers that it reaches."""
    pythons: Sequence[str]
    """The Python versions that each need a host object, or one empty text."""
    run: Callable[..., dict[str, Any]]
    """`run(stage, name, inputs, values={}, gencode="", python="")` declares an action, and gives
    its outputs. Each of `inputs` is a file or a dict of files. `name` starts the outputs' names."""
    alias: Callable[[Any, str], Any]
    """Gives a file another name."""
    shows_warnings: bool
    """Whether an action must print the warnings. The JIT reads the logs itself."""


class Compiled(NamedTuple):
    """What the link needs of a job."""

    objects: Sequence[tuple[str, Any]] = ()
    """The host object for each Python version."""
    fatbins: Sequence[tuple[str, Any]] = ()
    """The joined images of each set."""
    gaps: Any = None
    """The file that lists the differences between the host code and the images."""


class Linked(NamedTuple):
    """One variant's module for one wheel."""

    wheel: str
    """The name of its set of images."""
    gencodes: Sequence[str]
    arch_srcs: dict[str, Sequence[str]]
    """The gencodes of each optional source that it holds."""
    ptx: bool
    """Whether it holds an image that the driver compiles."""
    outputs: dict[str, Any]
