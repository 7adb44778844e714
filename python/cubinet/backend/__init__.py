"""The build backend (PEP 517 and 660): setuptools packs the Python code, and Bazel the kernels."""

# An editable library imports this package where setuptools is absent, so the hooks are lazy.
_HOOKS = (
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
)


def __getattr__(name: str) -> object:
    if name not in _HOOKS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from cubinet.backend import hooks
    except ModuleNotFoundError as error:
        raise SystemExit(
            f"cubinet: the build backend needs {error.name}; require `cubinet[build] @ URL` under "
            "[build-system], or install that before you use --no-build-isolation"
        ) from None
    return getattr(hooks, name)
