"""Hermetic, cached CUDA kernel builds, and the loader for what they produce."""

# Build actions import this file without the loader beside it, so every export is lazy.
TYPE_CHECKING = False

__all__ = [
    "CompileError",
    "CubinetError",
    "DownloadError",
    "DriverError",
    "FormatError",
    "InputError",
    "JitDisabledError",
    "Library",
    "NoArtifactError",
    "NoCompilerError",
    "PlanCache",
    "StoreError",
    "get_artifact",
]

if TYPE_CHECKING:
    from cubinet.core.errors import CubinetError, FormatError, InputError
    from cubinet.jit.errors import CompileError, JitDisabledError, NoCompilerError
    from cubinet.library import Library
    from cubinet.loader.errors import DownloadError, DriverError, NoArtifactError, StoreError
    from cubinet.loader.files import get_artifact
    from cubinet.plans import PlanCache
else:
    _HOMES = {
        "CompileError": "jit.errors",
        "CubinetError": "core.errors",
        "DownloadError": "loader.errors",
        "DriverError": "loader.errors",
        "FormatError": "core.errors",
        "InputError": "core.errors",
        "JitDisabledError": "jit.errors",
        "Library": "library",
        "NoArtifactError": "loader.errors",
        "NoCompilerError": "jit.errors",
        "PlanCache": "plans",
        "StoreError": "loader.errors",
        "get_artifact": "loader.files",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'cubinet' has no attribute {name!r}")
        value = getattr(__import__(f"cubinet.{_HOMES[name]}", fromlist=[name]), name)
        globals()[name] = value
        return value

    def __dir__():
        return sorted({*globals(), *__all__})
