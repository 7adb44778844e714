"""A recipe: all that defines a kernel's behaviour, and all that is needed to compile it."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from cubinet.core import keys
from cubinet.core.errors import OWNER, FormatError
from cubinet.core.languages import HOST_LANGUAGES, has_device_code

FORMAT = 2

# Part of every key. Raise it with any change to the compile steps that makes the same sources
# behave differently, or that changes how the loader enters a module.
GLUE = 2


@dataclass(frozen=True)
class Unit:
    """One source and how it is compiled. Paths are relative to the root of the sandbox."""

    owner: str
    """The target that compiles it, as `package:name`."""
    source: str
    supports: list[str]
    """What it can be compiled for. Every list of architectures here is a vendor's range."""
    language: str = ""
    """As `-x` names it: `cu`, `c++`, `c`, `assembler` or `assembler-with-cpp`."""
    binding: str = ""
    """Whose headers it sees. Empty in a `cuda_library` or `cuda_cubins`."""
    aten: bool = False
    """Whether those are the headers of torch's whole C++ API."""
    stable_abi: str = ""
    """The release of torch whose stable ABI it uses, unless that is the oldest."""
    import_name: str = ""
    """That of its module, which then keeps the names of its sources."""
    parametric: bool = False
    """Whether it is compiled for each variant, with `<cubinet/params.h>`."""
    types: dict[str, str] = field(default_factory=dict)
    copts: list[str] = field(default_factory=list)
    host_copts: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    gencode_copts: list[tuple[list[str], list[str]]] = field(default_factory=list)
    """Pairs of a range and the further flags that their device passes get."""
    arch_defines: dict[str, list[str]] = field(default_factory=dict)
    """Macros that every pass gets if the module is built for an architecture of their ranges."""
    only_for: list[str] = field(default_factory=list)
    """If any, the unit is compiled for this range alone, and otherwise left out."""
    includes: list[str] = field(default_factory=list)
    system_includes: list[str] = field(default_factory=list)
    quote_includes: list[str] = field(default_factory=list)
    host_only: bool = False
    true_arch_list: bool = False
    files: dict[str, str] = field(default_factory=dict)
    """The source and the first-party headers that it reaches, with their digests."""
    folders: list[str] = field(default_factory=list)
    """Those through which a path with `..` leads to one of the files."""
    links: dict[str, str] = field(default_factory=dict)
    """The symbolic links on the way to the files, each with the path that it leads to."""
    trees: dict[str, str] = field(default_factory=dict)
    """Vendored trees, each with the `digest_value` of its `digest_tree`."""

    @property
    def is_host(self) -> bool:
        """Whether the host compiler alone reads it."""
        return self.language in HOST_LANGUAGES

    @property
    def has_device_code(self) -> bool:
        return has_device_code(self.language, self.host_only)


@dataclass(frozen=True)
class Recipe:
    """The units of a kernel and its link. Bare cubins have one unit and no binding."""

    units: list[Unit]
    binding: str = ""
    linkopts: list[str] = field(default_factory=list)
    exports: list[str] = field(default_factory=list)
    embeds: dict[str, str] = field(default_factory=dict)
    """The digest of the file behind each symbol."""
    libraries: list[str] = field(default_factory=list)
    """The sonames of shared libraries that other packages ship."""
    requires: dict[str, str] = field(default_factory=dict)
    """The oldest usable version of those packages."""
    archives: list[tuple[str, str]] = field(default_factory=list)
    """The name and digest of each static library, in the order of the link."""
    glue: int = GLUE
    """That of the cubinet that wrote it."""

    @property
    def aten(self) -> bool:
        return any(unit.aten for unit in self.units)

    @property
    def stable_abi(self) -> str:
        return max(unit.stable_abi for unit in self.units)

    @property
    def import_name(self) -> str:
        return max(unit.import_name for unit in self.units)

    @property
    def key(self) -> str:
        """Covers neither the toolkit nor gencodes. `keys.variant_key` adds the parameters."""
        fields = self._fields()
        glue = fields.pop("glue")
        unkeyed: dict[str, Any] = {"supports": []}
        if glue == 1:
            unkeyed |= {"language": "", "folders": []}
        fields["units"] = [_stated(unit | unkeyed) for unit in fields["units"]]
        return keys.digest_value([glue, _stated(fields)])

    def dumps(self) -> str:
        return keys.canonical({"format": FORMAT, **self._fields()})

    def _fields(self) -> dict[str, Any]:
        return vars(self) | {"units": list(map(vars, self.units))}

    @classmethod
    def loads(cls, text: str | bytes) -> Recipe:
        try:
            fields: dict[str, Any] = json.loads(text)
            if (version := fields.pop("format")) == 1:
                fields |= {"glue": 1, "units": list(map(_from_format_1, fields["units"]))}
            elif version != FORMAT:
                raise FormatError(f"the recipe has format {version}, not {FORMAT}; upgrade {OWNER}")
            return cls(units=[Unit(**unit) for unit in fields.pop("units")], **fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise FormatError(f"the recipe is damaged ({error!r}); reinstall it") from error


def _from_format_1(unit: dict[str, Any]) -> dict[str, Any]:
    """There a source's extension gave its language, and every include folder existed."""
    trees = tuple(f"{tree}/" for tree in unit.get("trees", {}))
    folders = [*unit.get("includes", []), *unit.get("system_includes", [])]
    return unit | {
        "language": "cu" if unit["source"].endswith(".cu") else "c++",
        "folders": sorted({f for f in folders if f != "." and not f"{f}/".startswith(trees)}),
    }


def _stated(fields: dict[str, Any]) -> dict[str, Any]:
    """Every default is empty and left out, so a field added later changes no stored wheel's key."""
    return {name: value for name, value in fields.items() if value}
