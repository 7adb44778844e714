"""CudaWheel for the library: its Python code, the index of its kernels, and the JIT's sources.

Arguments: `project`, `members` (each path in the wheel with its file), `files` (plain files, by
name), `listing` (third-party files, each with its SHA-256 and address), `kernels` (each with
`name`, `arch_srcs`, `embeds`, `exclude`, `gencodes`, `memory_mb`, `params`, `recipe`, `sources` and
`supports`), `trees` (each vendored tree's deflated file), `mirrors`, `providers` (the wheels that
the mirrors hold) and `output`.
"""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zipfile import ZipFile

from cubinet.core import action, deflated, folder, keys, manifest, scanned
from cubinet.core.errors import InputError
from cubinet.core.recipe import Recipe
from cubinet.pack import archive
from cubinet.pack.project import Project


def run(arguments: action.Arguments) -> None:
    project = Project(**arguments["project"])
    metadata = project.library_metadata()
    package = project.package
    members: archive.Members = {name: Path(file) for name, file in arguments["members"].items()}
    if members and not any(name.startswith(f"{package}/") for name in members):
        raise InputError(
            f"no file of `srcs` lies in {package}/ (the first is {min(members)}); set "
            "`strip_prefix` to the folder that holds the package"
        )
    members.setdefault(f"{package}/__init__.py", b"")
    own: archive.Members = {}
    trees: dict[str, str] = {}
    records: list[manifest.Kernel | manifest.File] = [
        _add_kernel(kernel, own, trees) for kernel in arguments["kernels"]
    ]
    for digest, root in trees.items():
        for path, member in deflated.read(arguments["trees"][root]).items():
            own[f"{manifest.TREES}/{digest}/{path}"] = member
    files = {name: [keys.digest_file(file)] for name, file in arguments["files"].items()}
    records += [
        manifest.File(n, *rest) for n, rest in sorted((files | arguments["listing"]).items())
    ]
    for digest, _ in arguments["listing"].values():
        # The JIT gets a third party's headers by checksum, so the wheel need not repeat them.
        own.pop(f"{manifest.SOURCES}/{digest}", None)
    header: dict[str, Any] = {"package": package, "version": str(metadata.version)}
    if arguments["mirrors"]:
        header["mirrors"] = list(map(_public, arguments["mirrors"]))
        header["manifests"] = list(map(_manifest_digest, archive.read(arguments["providers"])))
    own[manifest.INDEX] = manifest.dumps(header, records)
    members.update({f"{package}/{name}": content for name, content in own.items()})
    for name, content in project.licenses.items():
        members[f"{archive.stem_of(metadata)}.dist-info/{name}"] = bytes.fromhex(content)
    entry_points = {**project.entry_points, manifest.LIBRARY_GROUP: {package: package}}
    archive.write(
        arguments["output"], metadata, "any", members, entry_points, project.size_limit_mb
    )


def _public(address: str) -> str:
    url = urlsplit(address.strip())
    if url.scheme not in ("http", "https", "file") or "@" in url.netloc or url.query:
        raise InputError(
            "`mirrors` is published in the wheel, so it takes plain http, https or file addresses "
            "with no password or query; users give a private address in CUBINET_MIRROR"
        )
    return url.geturl().rstrip("/")


def _manifest_digest(wheel: ZipFile) -> str:
    (name,) = (n for n in wheel.namelist() if n.partition("/")[2] == manifest.MANIFEST)
    return hashlib.sha256(wheel.read(name)).hexdigest()


def _add_kernel(
    kernel: dict[str, Any], members: archive.Members, trees: dict[str, str]
) -> manifest.Kernel:
    recipe = Recipe.loads(Path(kernel["recipe"]).read_bytes())
    members[f"{manifest.RECIPES}/{kernel['name']}.json"] = Path(kernel["recipe"])
    scans = [own["tree"] for item in kernel["sources"] for own in folder.expanded(item)]
    for unit, tree in zip(recipe.units, scans, strict=True):
        for path, digest in unit.files.items():
            members[f"{manifest.SOURCES}/{digest}"] = Path(scanned.place(tree, path))
        trees.update({digest: root for root, digest in unit.trees.items()})
    for name, digest in [*recipe.embeds.items(), *recipe.archives]:
        members[f"{manifest.SOURCES}/{digest}"] = Path(kernel["embeds"][name])
    return manifest.Kernel(
        kernel["name"],
        recipe.binding,
        recipe.key,
        kernel["params"],
        kernel["supports"],
        kernel["memory_mb"],
        kernel["exclude"],
        recipe.aten,
        kernel["gencodes"],
        kernel["arch_srcs"],
    )


if __name__ == "__main__":
    action.main(run)
