"""The ways in which the loader fails."""

from collections.abc import Iterable
from typing import NamedTuple

from cubinet.core.errors import CubinetError


class PassedOver(NamedTuple):
    """A provider or file that was not used."""

    candidate: str
    reason: str

    def __str__(self) -> str:
        return f"{self.candidate}: {self.reason}"


def explain(problem: str, passed_over: Iterable[PassedOver], remedy: str) -> str:
    """An error message with one line for each candidate."""
    return "\n".join([problem, *(f"  {entry}" for entry in passed_over), remedy])


class NoArtifactError(CubinetError):
    """Nothing that was found fits. The message lists each candidate and why."""


class DownloadError(NoArtifactError):
    """No address gave the bytes that a digest pins."""


class StoreError(CubinetError):
    """The store cannot be written, or is not to be trusted."""


class DriverError(CubinetError):
    """The NVIDIA driver is there, but cannot tell which GPUs are."""


class EntryError(CubinetError):
    """A verified module could not be brought into this process."""
