"""The errors that cubinet raises."""

# The users of a standalone library have only its copy of this package, `mylib._cubinet`.
_PACKAGE = __name__.removesuffix(".core.errors")
PROGRAM = _PACKAGE if _PACKAGE == "cubinet" else f"python -m {_PACKAGE}"
"""The start of a command that a remedy names."""
OWNER = _PACKAGE.partition(".")[0]
"""What a user upgrades to get a later version of this code."""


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
