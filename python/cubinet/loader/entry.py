"""Brings a verified module into the process, in the way that its binding needs."""

from __future__ import annotations

import os
import re
from typing import Any

from cubinet import bindings
from cubinet.core import keys
from cubinet.core.errors import OWNER, EntryError, NoArtifactError
from cubinet.core.manifest import Artifact
from cubinet.loader import fit, process
from cubinet.loader.search import Found, Search


def resident(request: fit.Request) -> Found | None:
    """The file that this process has already loaded under a variant's name, if any."""
    _refuse_other_sources(request)
    if request.key not in process.modules:
        return None
    # Another version of the loader may have noted further fields.
    noted = process.modules[request.key][0]
    artifact = Artifact(**{name: noted[name] for name in Artifact._fields if name in noted})
    return Found(artifact, noted["file"], noted["origin"])


def enter(found: Found, search: Search) -> Any:
    """Loads a file's module. If another file has the variant's name, gives that file's module."""
    module, kernel = _loaded(found, search), search.request.kernel
    if not kernel.import_name:
        return module
    from cubinet.loader import extension

    # The file's operators are registered by now, so a failure must not lead to another file.
    with process.lock():
        if kernel.import_name not in process.extensions:
            path = process.modules[found.artifact.key][0]["file"]
            process.extensions[kernel.import_name] = extension.initialize(kernel, module, path)
        return process.extensions[kernel.import_name]


def _refuse_other_sources(request: fit.Request) -> None:
    """torch would end the process if a namespace were defined twice."""
    name = request.kernel.import_name
    if process.imported.get(name, request.key) != request.key:
        raise NoArtifactError(
            f"{request.label} cannot load: this process already has a module {name} that was "
            "built from other sources. Restart the process"
        )


def _loaded(found: Found, search: Search) -> Any:
    artifact, kernel = found.artifact, search.request.kernel
    identity = artifact.key if fit.is_named(kernel) else artifact.sha256
    if artifact.binding not in bindings.NAMES:
        raise EntryError(f"has the unknown binding {artifact.binding!r}; upgrade {OWNER}")
    try:
        # These imports load the libraries whose symbols the module needs.
        for distribution in sorted(artifact.requires):
            if package := bindings.packages().get(distribution):
                __import__(package)
        with process.lock():
            if identity not in process.modules:
                # dlopen knows a file by its path, and would return the old code.
                if process.digests.get(found.path, artifact.sha256) != artifact.sha256:
                    raise EntryError(
                        "was replaced after this process loaded it; restart the process"
                    )
                _refuse_other_sources(search.request)
                module = _open(found, search)
                noted = artifact._asdict() | {"file": found.path, "origin": found.origin}
                process.modules[identity] = (noted, module)
                process.digests[found.path] = artifact.sha256
                if kernel.import_name:
                    process.imported[kernel.import_name] = artifact.key
            return process.modules[identity][1]
    except (OSError, ImportError, RuntimeError) as error:
        raise EntryError(_noexec(found.path) or f"failed to load: {error}") from error


def _noexec(path: str) -> str | None:
    """The reason for a failed load, if the file is on a file system that is mounted noexec.

    The dynamic linker says only that it "failed to map segment from shared object".
    """
    from cubinet.store import entries

    if not entries.forbids_programs(path):
        return None
    if path.startswith(os.path.join(entries.Store().root, "")):
        return f"cannot load, since {entries.NOEXEC.format(entries.Store().root)}"
    return (
        f"cannot load, since {path} is on a file system that is mounted noexec. Install its "
        "wheel on another, or mount that one with `exec`"
    )


def _open(found: Found, search: Search) -> Any:
    """Loads a module, after any library that it needs from the vendor's Python packages.

    Those are not on the dynamic linker's search path, so each shows up as a failed load.
    """
    binding, tried = bindings.of(search.request.kernel), set()
    while True:
        try:
            return binding.enter(found.path, keys.namespace(found.artifact.key))
        except (OSError, ImportError, RuntimeError) as error:
            missing = re.search(r"(lib\w+\.so[.\d]*): cannot open shared object file", str(error))
            if not missing or missing[1] in tried:
                raise
        tried.add(missing[1])
        search.host.runtime.load_library(missing[1])
