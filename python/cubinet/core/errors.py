"""The errors that cubinet raises."""

import os

_FOLDER = os.path.dirname(os.path.dirname(__file__))
# The users of a standalone library have only its copy of this package, `mylib/_cubinet`.
_IS_COPY = os.path.basename(_FOLDER) == "_cubinet"
OWNER = os.path.basename(os.path.dirname(_FOLDER)) if _IS_COPY else "cubinet"
"""What a user upgrades to get a later version of this code."""


def program() -> str:
    """The start of a command that a remedy names."""
    import shlex

    # `python -m` would first import the library, which may be just what failed.
    return shlex.join(["python", _FOLDER]) if _IS_COPY else "cubinet"


class CubinetError(Exception):
    """Base of all errors that cubinet raises. The message names the cause and the remedy."""


class InputError(CubinetError, ValueError):
    """An argument, flag or setting is not valid."""


class FormatError(CubinetError):
    """A stored file is damaged, unsafe, or written in a newer format."""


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


class JitDisabledError(NoArtifactError):
    """Nothing that was found fits, and `CUBINET_DISABLE_JIT` forbids a compile."""


class NoCompilerError(NoArtifactError):
    """Nothing that was found fits, and a tool or header that a compile needs is absent or unfit."""


class CompileError(CubinetError):
    """A compile failed. The message holds the compiler's own."""
