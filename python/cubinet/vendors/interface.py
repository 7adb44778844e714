"""What each module of a vendor's folder defines. Only the type checker imports this.

A *device* is a kind of GPU, as people write it (`9.0`). A *toolkit* is given by its version, and a
*driver* by the newest toolkit that it supports. A *range* is what `archs` admits, in a form that
only its vendor reads.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from cubinet.core.manifest import Artifact, Kernel
from cubinet.graph.values import Asked, Choice, Compiled, Job, Stage, Toolkit

if TYPE_CHECKING:
    from cubinet.build.sandbox import Sandbox
    from cubinet.build.toolchain import Toolchain
    from cubinet.wrap import probe
    from cubinet.wrap.command import Compile

Driver = tuple[int, int] | None


class Pipeline(Protocol):
    """`graph/pipeline.py`, for Bazel and the JIT. It and all that it imports are portable."""

    NAME: str
    TITLE: str
    LOCAL_VERSION: str
    """Starts the local version of provider wheels, before the toolkit's."""
    COMPILER: str
    """The compiler's path in a toolkit."""
    LIBRARY_FINDER: str
    """The requirement that `Runtime.load_library` has."""
    SCAN: Stage
    LINK: Stage
    OBJECT: Stage
    """Takes the place of the link in a wrapped build: it joins a host object and its images."""
    DESCRIBE: Stage
    STAGES: list[Stage]
    """Those between the scan and the link, in the order in which reports list them."""

    def compile_source(self, job: Job) -> Compiled:
        """Declares the actions for one source of a module."""

    def compile_images(self, job: Job) -> tuple[dict[str, Any], dict[str, Any]]:
        """Declares those for bare images. Gives the images and the logs, by gencode."""

    def source_languages(self, copts: Sequence[str]) -> dict[str, str]:
        """The language of each extension. It is empty where the file cannot be compiled."""

    def is_gencode(self, text: str) -> bool: ...
    def is_ptx(self, gencode: str) -> bool:
        """Whether the driver compiles such an image."""

    def is_near(self, gencode: str, group: str) -> bool:
        """Whether an image may run on the GPU of an architecture's wheel."""

    def arch_of(self, gencode: str) -> str: ...
    def order(self, gencode: str) -> tuple[int, ...]: ...

    def ask(self, sources: dict[str, str], toolkit: Toolkit) -> Asked:
        """What a build asks for, given each gencode with that of its source."""

    def spelled(self, arch: str) -> str:
        """An architecture as users write it in a list."""

    def alone(self, gencode: str) -> Choice:
        """The choice of a gencode that shares its source with no other."""

    def parse_replacements(self, attribute: dict[str, str]) -> dict[str, str]:
        """Reads the attribute `gencodes`."""

    def select(
        self, asked: Asked, replaced: dict[str, str], supports: Sequence[str]
    ) -> list[Choice]:
        """The images of a target."""

    def serve(
        self, supports: Sequence[str], choices: Sequence[Choice], toolkit: Toolkit
    ) -> list[Choice]:
        """The images with which sources of a range serve `choices`."""

    def source_values(self, unit: dict[str, Any], choices: Sequence[Choice]) -> dict[str, Any]:
        """Arguments of a source's steps that take the place of `Asked.values`."""

    def parse_range(self, text: str, attribute: str) -> list[str]: ...
    def intersect(self, some: list[str], others: list[str]) -> list[str]: ...
    def source_range(self, archs: list[str], only_for: list[str], path: str) -> list[str]:
        """The range of one of `arch_srcs`, from its target's and its own."""

    def listed(self, supports: Sequence[str]) -> list[str]:
        """The architectures of a range that are known today."""

    def describe(self, supports: Sequence[str]) -> str: ...


class Runtime(Protocol):
    """`runtime.py`, for the loader. It is imported at every first load, so it must be quick."""

    TITLE: str
    DEVICE_KIND: str
    """Stands before a device in a message."""

    def parse_device(self, text: str) -> str: ...
    def gpus(self) -> tuple[tuple[str, str], ...]:
        """The name and device of each visible GPU."""

    def machine_devices(self) -> list[str]:
        """Those of all GPUs, found without starting the driver. Empty if they cannot be told."""

    def current_device(self) -> str: ...
    def driver_version(self) -> Driver: ...
    def load_library(self, soname: str) -> str:
        """Loads a library from the vendor's packages, and gives its path."""

    def order(self, gencode: str) -> tuple[int, ...]: ...
    def specificity(self, gencode: str) -> tuple[int, ...]:
        """Of two images that run on a GPU, the greater is the better."""

    def image(
        self, gencodes: Iterable[str], toolkit: str, device: str, driver: Driver
    ) -> str | None:
        """The gencode that a GPU would run."""

    def too_new(self, toolkit: str, driver: Driver) -> str | None:
        """Why a driver can run nothing of a toolkit, if so."""

    def without_image(self, artifact: Artifact, device: str, driver: Driver) -> str:
        """Why `image` finds nothing in an artifact."""

    def withdrawal(
        self, kernel: Kernel, gencode: str, toolkit: str, made_from: Mapping[str, str] | None
    ) -> str | None:
        """Why the kernel's present `archs` and `gencodes` rule out an image, if they do."""

    def left_out(self, kernel: Kernel, device: str) -> bool:
        """Whether the kernel's `gencodes` leave a GPU out."""

    def unsupported(self, kernel: Kernel, device: str) -> str | None:
        """Why no toolkit could compile a kernel for a GPU, if so."""

    def needed_sources(self, kernel: Kernel, device: str) -> list[str]:
        """Those of the `arch_srcs` that a build for this GPU would compile."""

    def source_images(
        self, kernel: Kernel, gencodes: Sequence[str], toolkit: str
    ) -> dict[str, list[str]]:
        """The gencodes of each of the `arch_srcs` in a module for `gencodes`."""


class Toolkits(Protocol):
    """`toolkits.py`, for the JIT. The paths lie below a toolkit's folder."""

    FILES: list[str]
    """Globs for what every compile depends on, apart from the headers that it reports."""
    HEADER_FOLDERS: list[str]
    LIBRARY_FOLDERS: list[str]

    def locked_version(self, choice: str, driver: Driver) -> str:
        """The version that `CUBINET_JIT_TOOLKIT` stands for."""

    def find(self) -> str: ...
    def version(self, root: str) -> str: ...
    def archs(self, version: str, root: str) -> list[str]: ...
    def gencodes_for(
        self, kernel: Kernel, device: str, toolkit: Toolkit, driver: Driver
    ) -> list[str]:
        """What the JIT compiles for a GPU."""


class Commands(Protocol):
    """`commands.py`, for the command line, the launcher and the build backend."""

    def read_list(self, text: str, toolkit: str | None) -> tuple[list[str], str]:
        """For `cubinet archs`: a list's gencodes, and the toolkit's version in canonical form."""

    def replaced_flags(self, given: Mapping[str, str]) -> list[str]:
        """Bazel's flags whose values depend on the GPUs present, with those filled in."""

    def pip_flags(self) -> list[str]:
        """Bazel's flags that follow from the environment of a pip build."""

    def lock_version(self, text: str) -> str:
        """The version that `cubinet lock` was given, or an empty text."""

    def lock(self, version: str, cross: bool) -> list[str]:
        """The text of a toolkit's lock, and with `cross` that of the one for aarch64."""


class Wrapping(Protocol):
    """`wrapping.py`, for `cubinet wrap`. A `DeclinedError` leaves a command to the build."""

    PROGRAM: str
    """The name of the vendor's compiler."""
    WATCHED: list[str]
    """The words whose use in a header `unit_fields` needs to know."""
    IMPLICIT_HEADERS: list[str]
    """What the compiler's own generated code includes."""

    def expand(self, words: Sequence[str], job: Compile) -> list[str]:
        """A command's arguments, with those that its variables and response files add."""

    def read(self, words: Sequence[str], job: Compile) -> None:
        """Fills a compile's fields from those arguments."""

    def toolkit(self, program: str) -> probe.Toolkit:
        """Describes the toolkit of a compiler, which is given by its real path."""

    def plan(
        self, sandbox: Sandbox, toolchain: Toolchain, job: Compile, words: list[str]
    ) -> tuple[list[str], dict[str, str]]:
        """The gcc command that reads the source in `words`, and each gencode with its source."""

    def unit_fields(
        self, job: Compile, reached: Sequence[str], mentions: Mapping[str, frozenset[str]]
    ) -> dict[str, Any]:
        """`mentions` has the watched words of each reached file outside the toolkit."""


class Advice(Protocol):
    """`advice.py`, for reports."""

    def find(self, passes: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        """Each pass has a `label`, `source`, `variant`, `gencode`, `step` and `records`."""
