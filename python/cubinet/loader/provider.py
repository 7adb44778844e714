"""A provider: a manifest, and the folder that holds its files if there is one."""

import os
from typing import NamedTuple

from cubinet.core import keys, manifest
from cubinet.core.errors import FormatError
from cubinet.core.manifest import Artifact, Listing


def read_listing(path: str) -> Listing:
    try:
        with open(path, "rb", buffering=0) as file:
            return Listing(file.read(), path)
    except OSError as error:
        raise FormatError(f"cannot read {path} ({error.strerror}); reinstall its wheel") from None


def damage(path: str, sha256: str) -> str | None:
    """What is wrong with a file, unless it has this digest."""
    try:
        found = keys.digest_file(path)
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    return None if found == sha256 else f"is damaged: its SHA-256 is {found}, not {sha256}"


class Provider(NamedTuple):
    listing: Listing
    folder: str | None
    """None for a pinned manifest, whose files are in the store or on a mirror."""

    @classmethod
    def read(cls, folder: str) -> "Provider":
        return cls(read_listing(os.path.join(folder, manifest.MANIFEST)), folder)

    def __str__(self) -> str:
        name, version = (self.listing.header.get(field, "") for field in ("provider", "version"))
        return f"{name} {version}".strip() + ("" if self.folder else " (mirrored)")

    def path(self, artifact: Artifact) -> str:
        assert self.folder
        return os.path.join(self.folder, artifact.path)

    def made_from(self, kernel: str) -> dict[str, str] | None:
        """Maps each cubin that is made from another's PTX to the architecture of that PTX.

        It gives None for a manifest of format 1, which does not record this.
        """
        images = self.listing.header.get("images")
        return None if images is None else dict(images.get(kernel, {}).get("made_from", {}))

    def source_images(self, kernel: str) -> dict[str, list[str]]:
        """The gencodes of each of a kernel's `arch_srcs` that this provider's modules link."""
        return dict(self.listing.header.get("images", {}).get(kernel, {}).get("arch_srcs", {}))

    def why_not(self, kernel: str, params: keys.Params) -> str:
        """Why this provider has no artifact with a variant's key."""
        if reason := self.listing.header.get("left_out", {}).get(kernel):
            return f"{kernel} was left out: {reason}"
        for other in self.listing.find(Artifact, "params", dict(params)):
            if other.kernel == kernel:
                return "built from other sources or flags; install the one built with this library"
        return "does not hold this variant"
