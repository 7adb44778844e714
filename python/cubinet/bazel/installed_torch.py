"""Tells the rules where the torch of this Python has its headers."""

from __future__ import annotations

from collections.abc import Mapping

from cubinet.core.versions import build_of

FLAG = "@cubinet//cuda_rules:torch_version"


def find() -> tuple[str, str] | None:
    """Its version and its `include` folder. torch is not imported."""
    from cubinet.bindings import aten
    from cubinet.jit import headers
    from cubinet.loader import sites

    folder, version = headers.installed_folder(aten.HEADERS), sites.version_of("torch")
    return (build_of(version), folder) if folder and version else None


def flags(given: Mapping[str, str]) -> list[str]:
    """What a build with these flags needs besides."""
    values = (given.get(flag, "").strip().lower() for flag in ("torch_version", FLAG))
    found = find() if "local" in values else None
    return [f"--repo_env=CUBINET_INSTALLED_TORCH={':'.join(found)}"] if found else []
