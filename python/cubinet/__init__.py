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
    from cubinet.core.errors import (
        CompileError,
        CubinetError,
        DownloadError,
        DriverError,
        FormatError,
        InputError,
        JitDisabledError,
        NoArtifactError,
        NoCompilerError,
        StoreError,
    )
    from cubinet.library import Library
    from cubinet.loader.files import get_artifact
    from cubinet.plans import PlanCache
else:
    _HOMES = {
        "CompileError": "core.errors",
        "CubinetError": "core.errors",
        "DownloadError": "core.errors",
        "DriverError": "core.errors",
        "FormatError": "core.errors",
        "InputError": "core.errors",
        "JitDisabledError": "core.errors",
        "Library": "library",
        "NoArtifactError": "core.errors",
        "NoCompilerError": "core.errors",
        "PlanCache": "plans",
        "StoreError": "core.errors",
        "get_artifact": "loader.files",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)
        globals()[name] = value
        return value

    def __dir__():
        return sorted({*globals(), *__all__})
