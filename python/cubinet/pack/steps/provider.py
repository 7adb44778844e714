"""Packs a jit-cache or cubin wheel: compiled artifacts and their manifest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cubinet.build import deflated
from cubinet.core import keys, manifest, wheel_names
from cubinet.core.recipe import Recipe
from cubinet.pack import archive, split
from cubinet.pack.project import Platform, Project


@dataclass(frozen=True)
class Built:
    file: str
    """A cubin, or a deflated module."""
    gencodes: list[str]
    params: dict[str, keys.Value]
    python: str
    torch: str = ""
    """The release whose whole API it uses, if any."""


@dataclass(frozen=True)
class Kernel:
    name: str
    recipe: str
    requires: dict[str, str]
    artifacts: list[Built]
    images: dict[str, Any]
    """Its `made_from` and `arch_srcs`, as the manifest's header states them."""
    supports: str
    """The gencodes that it supports, in words. They explain why it has no artifact here."""


@dataclass(frozen=True)
class Arguments:
    project: Project
    platform: Platform
    wheel: str
    """The kind of wheel, such as `jit_cache_sm90a`."""
    files: dict[str, str]
    """Plain files, by name."""
    kernels: list[Kernel]
    output: str
    torches: list[str] = field(default_factory=list)
    """The releases of torch that each get a wheel, if there are several."""


def run(arguments: Arguments) -> None:
    for torch in arguments.torches or [""]:
        _pack(arguments, replace(arguments.platform, torch=torch))


def _pack(arguments: Arguments, platform: Platform) -> None:
    project, wheel = arguments.project, arguments.wheel
    entries = [entry for kernel in arguments.kernels for entry in _entries(kernel, platform)]
    entries += [_entry(f"files/{name}", Path(at)) for name, at in sorted(arguments.files.items())]
    left_out = {
        kernel.name: "none of its variants was prebuilt for this wheel's gencodes; it supports "
        + kernel.supports
        for kernel in arguments.kernels
        if not kernel.artifacts
    }
    images = {kernel.name: kernel.images for kernel in arguments.kernels if kernel.images}

    def record_size(record: manifest.Artifact) -> int:
        shared = {record.kernel: images[record.kernel]} if record.kernel in images else {}
        return len(keys.canonical(record._asdict() | shared))

    sized = [
        split.Member(f"{project.provider_name(wheel, platform)}/{r.path}", file, record_size(r))
        for r, file in entries
    ]
    tag = "any" if wheel == wheel_names.CUBIN else platform.tag
    shares = split.shares(project, wheel, platform, sized, keys.canonical(left_out).encode())
    # Each wheel is a provider of its own, so the loader need not know of the split.
    for number, (metadata, share) in enumerate(shares):
        provider = metadata.name
        header = {
            "package": project.package,
            "provider": provider,
            "version": str(metadata.version),
            "left_out": {} if number else left_out,
            "images": {r.kernel: images[r.kernel] for r, _ in entries[share] if r.kernel in images},
        }
        members: archive.Members = {f"{provider}/{r.path}": file for r, file in entries[share]}
        members[f"{provider}/__init__.py"] = b""
        records = [record for record, _ in entries[share]]
        members[f"{provider}/{manifest.MANIFEST}"] = manifest.dumps(header, records)
        points = {manifest.PROVIDER_GROUP: {project.package: provider}}
        archive.write(arguments.output, metadata, tag, members, points, project.size_limit_mb)


def _entries(
    kernel: Kernel, platform: Platform
) -> Iterator[tuple[manifest.Artifact, archive.File]]:
    recipe = Recipe.loads(Path(kernel.recipe).read_bytes())
    recipe_key = recipe.key
    for artifact in kernel.artifacts:
        if platform.torch and artifact.torch not in ("", platform.torch):
            continue
        key = keys.variant_key(recipe_key, artifact.params)
        file: archive.File
        if recipe.binding:
            file = deflated.only(artifact.file)
            ending = (artifact.python and f".cp{artifact.python.replace('.', '')}") + ".so"
        else:
            file = Path(artifact.file)
            ending = f".{artifact.gencodes[0]}{file.suffix}"
        yield _entry(
            f"kernels/{kernel.name}/{key[:16]}{ending}",
            file,
            key=key,
            kernel=kernel.name,
            params=artifact.params,
            binding=recipe.binding,
            gencodes=artifact.gencodes,
            python=artifact.python,
            cuda=platform.version,
            # These two stay empty for a cubin, which depends on neither the CPU nor glibc.
            machine=recipe.binding and platform.machine,
            glibc=recipe.binding and platform.glibc,
            requires=kernel.requires | ({"torch": f"=={artifact.torch}"} if artifact.torch else {}),
        )


def _entry(path: str, file: archive.File, **fields: Any) -> tuple[manifest.Artifact, archive.File]:
    if isinstance(file, Path):
        digest, size = keys.digest_file(file), file.stat().st_size
    else:
        digest, size = file.digest, file.info.file_size
    return manifest.Artifact(path, digest, size, **fields), file
