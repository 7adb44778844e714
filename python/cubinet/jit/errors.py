"""The ways in which the JIT fails."""

from cubinet.core.errors import CubinetError
from cubinet.loader.errors import NoArtifactError


class JitDisabledError(NoArtifactError):
    """Nothing that was found fits, and `CUBINET_DISABLE_JIT` forbids a compile."""


class NoCompilerError(NoArtifactError):
    """Nothing that was found fits, and a tool or header that a compile needs is absent or unfit."""


class CompileError(CubinetError):
    """A compile failed. The message holds the compiler's own."""
