"""The index of a library wheel and the manifest of a provider wheel.

Both are JSON Lines: a header, then one canonical record a line. A reader finds one record
among thousands by searching the bytes, and parses only that line. Records are named tuples,
since importing `dataclasses` takes longer than a whole first load.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from cubinet.core import keys
from cubinet.core.errors import OWNER, FormatError

FORMAT = 2

# Entry point groups. A name is a library's package; a value is the package that holds the files.
LIBRARY_GROUP = "cubinet.libraries"
PROVIDER_GROUP = "cubinet.providers"

# Below the library's package.
INDEX = "_cubinet/index.jsonl"
RECIPES = "_cubinet/recipes"  # <kernel>.json
SOURCES = "_cubinet/sources"  # <digest>
TREES = "_cubinet/trees"  # <digest>/<path>
PROVIDERS = "_cubinet/providers"  # <provider's package>, in the one wheel that pip builds

# An editable install has the module <EDITABLE><package>, with `ROOT` and `folder()`.
EDITABLE = "_cubinet_editable_"

# Below a provider's package.
MANIFEST = "manifest.jsonl"

# In Bazel runfiles, <RUNFILES>/<package> is a folder with the library's wheels unpacked.
RUNFILES = "cubinet_libraries"

# Below a mirror. An index's header may list `mirrors` (base addresses) and `manifests` (digests
# of provider manifests); the mirrors hold those manifests and every file that they name.
MIRRORED = "sha256"  # <digest>


def check_path(path: str) -> None:
    """Refuses a path that could name a file outside the folder it is relative to."""
    if "\0" in path or any(part in ("", ".", "..") for part in path.split("/")):
        raise FormatError(f"the path {path!r} is refused: it must be relative, without '..'")


def check_digest(digest: str) -> None:
    """Refuses anything but a SHA-256 in lower-case hex, since digests become file names."""
    if len(digest) != 64 or digest.strip("0123456789abcdef"):
        raise FormatError(f"{digest!r} is not a SHA-256 of 64 hexadecimal digits")


class Kernel(NamedTuple):
    """A line of the index: one `cuda_module` or `cuda_cubins`."""

    kernel: str
    binding: str
    """Empty for bare cubins."""
    recipe: str
    """The recipe's key. With a variant's parameters it gives the variant's key."""
    params: dict[str, list[keys.Value]]
    supports: list[str]
    """The range of the architectures that its sources can be compiled for."""
    memory_mb: int = 0
    """What one of its compiles needs, where the target says so."""
    exclude: Sequence[dict[str, keys.Value]] = ()
    """A combination of parameters that has all the values of one of these is no variant."""
    aten: bool = False
    """Whether it uses torch's whole C++ API."""
    gencodes: dict[str, str] = {}  # noqa: RUF012
    """The architecture that serves each in its place. An empty one leaves it out."""
    arch_srcs: dict[str, list[str]] = {}  # noqa: RUF012
    """The range of each source that is compiled for some gencodes only."""
    vendor: str = "cuda"
    stable_abi: str = ""
    """The release of torch whose stable ABI it uses, unless that is the oldest."""
    import_name: str = ""
    """The name by which Python imports it, if any."""

    def check(self) -> None:
        check_path(self.kernel)
        check_digest(self.recipe)


class File(NamedTuple):
    """A line of the index: a header or other plain file that the library can ask for."""

    file: str
    sha256: str
    url: str = ""
    """Where a third party serves it. It is tried after the mirrors."""

    def check(self) -> None:
        check_path(self.file)
        check_digest(self.sha256)


class Artifact(NamedTuple):
    """A line of a manifest: one file of a provider."""

    path: str
    """Relative to the manifest."""
    sha256: str
    size: int
    key: str = ""
    """The variant's key. This and the fields below are empty for a plain file."""
    kernel: str = ""
    params: dict[str, keys.Value] = {}  # noqa: RUF012
    binding: str = ""
    gencodes: list[str] = []  # noqa: RUF012
    cuda: str = ""
    """The version of the toolkit that made it."""
    machine: str = ""
    glibc: str = ""
    python: str = ""
    """`3.12` for a module that serves one Python version."""
    requires: dict[str, str] = {}  # noqa: RUF012
    """The oldest usable version of each distribution, such as torch. `==` pins one."""

    def check(self) -> None:
        check_path(self.path)
        check_digest(self.sha256)


Record = TypeVar("Record", Kernel, File, Artifact)
_MARKS = {Kernel: b'"recipe":"', File: b'{"file":"', Artifact: b'"sha256":"'}


def dumps(header: dict[str, Any], records: Iterable[Kernel | File | Artifact]) -> bytes:
    lines = [{"format": FORMAT, **header}]
    for record in records:
        record.check()
        lines.append(record._asdict())
    return "".join(keys.canonical(line) + "\n" for line in lines).encode()


class Listing:
    """An index or a manifest, parsed a line at a time on demand."""

    def __init__(self, data: bytes, origin: str) -> None:
        self.origin = origin
        self._data = data
        self._body = data.find(b"\n") + 1
        self.header: dict[str, Any] = self._fields(data[: self._body])
        if (version := self.header.get("format")) not in (1, FORMAT):
            raise FormatError(
                f"{origin} has format {version}, and this cubinet reads formats 1 and {FORMAT}; "
                f"upgrade {OWNER}"
            )
        if not data.endswith(b"\n"):
            raise FormatError(f"{origin} is cut short; reinstall its wheel")

    @property
    def digest(self) -> str:
        import hashlib

        return hashlib.sha256(self._data).hexdigest()

    def all(self, kind: type[Record]) -> Iterator[Record]:
        """Every record of a kind."""
        return self._records(kind, _MARKS[kind])

    def find(self, kind: type[Record], name: str, value: object) -> Iterator[Record]:
        """The records of a kind whose field `name` is `value`."""
        for record in self._records(kind, keys.canonical({name: value})[1:-1].encode()):
            if getattr(record, name) == value:
                yield record

    def _records(self, kind: type[Record], needle: bytes) -> Iterator[Record]:
        end = self._body
        while (hit := self._data.find(needle, end)) >= 0:
            end = self._data.index(b"\n", hit)
            line = self._data[self._data.rfind(b"\n", 0, hit) + 1 : end]
            if _MARKS[kind] in line:
                try:
                    record = kind(**self._record_fields(line))
                    record.check()
                except (TypeError, AttributeError) as error:
                    raise self._damaged(error) from error
                yield record

    def _record_fields(self, line: bytes) -> dict[str, Any]:
        fields = self._fields(line)
        if self.header["format"] == 1 and "supports" in fields:
            # It had no intervals. To list the newest architecture of its day meant later GPUs too.
            fields["supports"] += ["121+ptx"] * ("121" in fields["supports"])
            # Its rules let a negative figure pass.
            fields["memory_mb"] = max(0, fields.get("memory_mb", 0))
        return fields

    def _fields(self, line: bytes) -> dict[str, Any]:
        try:
            return {**json.loads(line)}
        except (ValueError, TypeError, RecursionError) as error:
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> FormatError:
        return FormatError(f"{self.origin} is damaged ({error}); reinstall its wheel")
