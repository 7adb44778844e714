"""A library's name, version and metadata, as each of its wheels states them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from packaging.markers import Marker
from packaging.metadata import Metadata, RawMetadata, parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from cubinet.core import wheel_names
from cubinet.core.errors import InputError


@dataclass(frozen=True)
class Platform:
    """The toolchain that built a provider's files."""

    vendor: str
    """The vendor's name as people write it, such as `CUDA`."""
    version: str
    local_version: str
    glibc: str
    machine: str
    flavor: str
    """What tells its wheels from others where no local version may, such as `cu13`."""
    torch: str = ""
    """The release, if there are wheels for several."""

    @property
    def tag(self) -> str:
        return f"manylinux_{self.glibc.replace('.', '_')}_{self.machine}"


@dataclass(frozen=True)
class Project:
    """The attributes of `kernel_wheels`."""

    package: str
    version: str
    summary: str
    license: str
    requires: list[str]
    extras: dict[str, list[str]]
    size_limit_mb: int
    standalone: bool = False
    core: str = ""
    """The library's METADATA. This and the fields below come from a pyproject.toml."""
    entry_points: dict[str, dict[str, str]] = field(default_factory=dict)
    licenses: dict[str, str] = field(default_factory=dict)
    """Each file's bytes in hex, by its path below `.dist-info`."""

    def library_metadata(
        self, needs: Sequence[str] = (), providers: Mapping[str, list[str]] | None = None
    ) -> Metadata:
        """The library wheel's metadata, with what its loader `needs`, and extras for `providers`.

        It does not add cubinet as a requirement, since anyone could publish that name on an index.
        """
        fields, version = self._stated(), self._version()
        added = list(needs)
        for extra, names in (providers or {}).items():
            added += [_requirement(f"{canonicalize_name(n)}=={version}", extra) for n in names]
        extras = [*map(canonicalize_name, fields.get("provides_extra", [])), *(providers or ())]
        fields["requires_dist"] = list(dict.fromkeys([*fields.get("requires_dist", []), *added]))
        fields["provides_extra"] = list(dict.fromkeys(extras))
        return _checked(fields)

    def provider_name(self, wheel: str, platform: Platform) -> str:
        torch = platform.torch and wheel_names.of_torch(platform.torch)
        flavor = "_".join(filter(None, [platform.flavor * self.standalone, torch]))
        return wheel_names.provider(self.package, wheel, flavor)

    def _stated(self) -> RawMetadata:
        if self.core:
            stated, _ = parse_email(self.core)
            stated["version"] = str(self._version())
            return stated
        requires = [_requirement(text) for text in self.requires]
        for extra, texts in self.extras.items():
            requires += [_requirement(text, canonicalize_name(extra)) for text in texts]
        fields: RawMetadata = {"requires_dist": requires, "provides_extra": list(self.extras)}
        return self._fields(self.package, self._version(), self.summary, fields)

    def provider_metadata(
        self, wheel: str, platform: Platform, requires: Sequence[str] = ()
    ) -> Metadata:
        """A provider's metadata. `wheel` is its kind, and `requires` has those of other providers.

        It does not require the library, since keys, and not versions, decide whether the two fit.
        """
        version = self._version()
        if not self.standalone:
            version = Version(f"{version}{'.' if version.local else '+'}{platform.local_version}")
        summary = f"Kernels of {self.package}, prebuilt with {platform.vendor} {platform.version}"
        name, *others = (self.provider_name(kind, platform) for kind in (wheel, *requires))
        pins = [f"{canonicalize_name(other)}=={version}" for other in others]
        pins += [f"torch=={platform.torch}"] if platform.torch else []
        return _checked(self._fields(name, version, summary, {"requires_dist": pins}))

    def _version(self) -> Version:
        try:
            return Version(self.version)
        except InvalidVersion:
            raise InputError(
                f"{self.version!r} is not a wheel version; write it as 1.2.0, 1.2.0rc1 or "
                "1.2.0.dev3+abc"
            ) from None

    def _fields(self, name: str, version: Version, summary: str, own: RawMetadata) -> RawMetadata:
        fields: RawMetadata = {"metadata_version": "2.4", "name": name, "version": str(version)}
        # An index wants a description.
        fields |= {"description": summary.strip() or name, "description_content_type": "text/plain"}
        if summary:
            fields["summary"] = summary.strip()
        if self.license:
            fields["license_expression"] = self.license
        return fields | own


def _checked(fields: RawMetadata) -> Metadata:
    try:
        return Metadata.from_raw(fields)
    except Exception as group:
        causes = "; ".join(map(str, getattr(group, "exceptions", [group])))
        raise InputError(f"fix the metadata of kernel_wheels: {causes}") from None


def _requirement(text: str, extra: str = "") -> str:
    try:
        requirement = Requirement(text.strip())
    except InvalidRequirement as error:
        raise InputError(f"{text!r} is not a requirement such as torch>=2.10: {error}") from None
    if extra:
        own = f"({requirement.marker}) and " if requirement.marker else ""
        requirement.marker = Marker(f"{own}extra == {extra!r}")
    return str(requirement)
