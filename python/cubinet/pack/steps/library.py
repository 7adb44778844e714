"""Packs the library wheel: its Python code, the index of its kernels, and the JIT's sources."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cubinet.build import deflated
from cubinet.build.scanned import Scanned
from cubinet.core import keys, manifest
from cubinet.core.errors import InputError
from cubinet.core.recipe import Recipe
from cubinet.pack import archive, stand_ins, standalone
from cubinet.pack.project import Project

_MAY_LINK = re.compile(r"(?<![\w-])(-l(?!ineinfo)|--library|shared\b)")


@dataclass(frozen=True)
class Kernel:
    recipe: str
    scanned: list[str]
    """The outputs of its scans."""
    embeds: dict[str, str]
    """Its embedded files and static libraries, by name."""
    index: dict[str, Any]
    """The fields of its line in the index that the recipe does not have."""
    library_finder: str
    """What the loader requires in order to find the vendor's shared libraries."""


@dataclass(frozen=True)
class Arguments:
    project: Project
    members: dict[str, str]
    """Each path in the wheel, with its file."""
    files: dict[str, str]
    """Plain files, by name."""
    listing: dict[str, list[str]]
    """Third parties' files, each with its SHA-256 and address."""
    kernels: list[Kernel]
    trees: dict[str, str]
    """The output of CudaDeflate for each vendored tree, by the tree's root."""
    mirrors: list[str]
    providers: list[str]
    """The folders of the provider wheels whose files the mirrors hold."""
    jit: bool
    loader: dict[str, str]
    """For a standalone library, the file of each path of `standalone.FILES`."""
    extras: dict[str, list[str]]
    """For a standalone library, the providers that each extra installs."""
    output: str


def run(arguments: Arguments) -> None:
    project = arguments.project
    package = project.package
    members: archive.Members = {name: Path(file) for name, file in arguments.members.items()}
    if members and not any(name.startswith(f"{package}/") for name in members):
        raise InputError(
            f"no file of `srcs` lies in {package}/ (the first is {min(members)}); set "
            "`strip_prefix` to the folder that holds the package"
        )
    members.setdefault(f"{package}/__init__.py", b"")
    own: archive.Members = {}
    trees: dict[str, str] = {}
    recipes = [Recipe.loads(Path(kernel.recipe).read_bytes()) for kernel in arguments.kernels]
    kernels = list(map(_record, arguments.kernels, recipes))
    for kernel, recipe in zip(arguments.kernels, recipes, strict=True) if arguments.jit else ():
        _add_sources(kernel, recipe, own, trees)
    needs = _needs(arguments, recipes) if project.standalone else []
    metadata = project.library_metadata(needs, arguments.extras)
    required = (r.name.lower() for r in metadata.requires_dist or () if not r.marker)
    if project.standalone and "cubinet" in required:
        raise InputError("a standalone library needs no cubinet; take it out of the requirements")
    records: list[manifest.Kernel | manifest.File] = [*kernels]
    for name, text in stand_ins.texts(package, kernels, project.standalone).items():
        stand_ins.refuse_rivals(name, members)
        members[stand_ins.path(name)] = text.encode()
    for digest, root in trees.items():
        for path, member in deflated.read(arguments.trees[root]).items():
            own[f"{manifest.TREES}/{digest}/{path}"] = member
    files = {name: [keys.digest_file(file)] for name, file in arguments.files.items()}
    records += [manifest.File(n, *rest) for n, rest in sorted((files | arguments.listing).items())]
    for digest, _ in arguments.listing.values():
        # The JIT gets a third party's headers by checksum, so the wheel need not repeat them.
        own.pop(f"{manifest.SOURCES}/{digest}", None)
    header: dict[str, Any] = {"package": package, "version": str(metadata.version)}
    if not arguments.jit:
        header["jit"] = False
    if project.standalone:
        header |= {"needs": needs, "extras": [f"{metadata.name}[{e}]" for e in arguments.extras]}
        members |= standalone.members(package, arguments.loader)
    if arguments.mirrors:
        header["mirrors"] = list(map(_public, arguments.mirrors))
        providers = archive.read(arguments.providers)
        header["manifests"] = [archive.listing(p, manifest.MANIFEST).digest for p in providers]
    own[manifest.INDEX] = manifest.dumps(header, records)
    members.update({f"{package}/{name}": content for name, content in own.items()})
    for name, content in project.licenses.items():
        members[f"{archive.stem_of(metadata)}.dist-info/{name}"] = bytes.fromhex(content)
    entry_points = {**project.entry_points, manifest.LIBRARY_GROUP: {package: package}}
    archive.write(arguments.output, metadata, "any", members, entry_points, project.size_limit_mb)


def _public(address: str) -> str:
    url = urlsplit(address.strip())
    if url.scheme not in ("http", "https", "file") or "@" in url.netloc or url.query:
        raise InputError(
            "`mirrors` is published in the wheel, so it takes plain http, https or file addresses "
            "with no password or query; users give a private address in CUBINET_MIRROR"
        )
    return url.geturl().rstrip("/")


def _needs(arguments: Arguments, recipes: list[Recipe]) -> list[str]:
    """The requirements of a standalone library's loader."""
    needs = standalone.FOR_THE_JIT * arguments.jit
    needs += standalone.FOR_DOWNLOADS * bool(arguments.mirrors or arguments.listing)
    for kernel, recipe in zip(arguments.kernels, recipes, strict=True):
        flags = [*recipe.linkopts, *(f for u in recipe.units for f in [*u.copts, *u.host_copts])]
        if recipe.libraries or any(map(_MAY_LINK.search, flags)):
            needs.append(kernel.library_finder)
    return sorted(set(needs))


def _add_sources(
    kernel: Kernel, recipe: Recipe, members: archive.Members, trees: dict[str, str]
) -> None:
    members[f"{manifest.RECIPES}/{kernel.index['kernel']}.json"] = Path(kernel.recipe)
    for output in map(Path, kernel.scanned):
        for file in output.iterdir() if output.is_dir() else [output]:
            for content in Scanned.read(str(file)).whole.files.values():
                members[f"{manifest.SOURCES}/{content.digest}"] = content
    trees.update({digest: root for unit in recipe.units for root, digest in unit.trees.items()})
    for name, digest in [*recipe.embeds.items(), *recipe.archives]:
        members[f"{manifest.SOURCES}/{digest}"] = Path(kernel.embeds[name])


def _record(kernel: Kernel, recipe: Recipe) -> manifest.Kernel:
    return manifest.Kernel(
        binding=recipe.binding,
        recipe=recipe.key,
        aten=recipe.aten,
        stable_abi=recipe.stable_abi,
        import_name=recipe.import_name,
        **kernel.index,
    )
