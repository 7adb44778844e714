"""CudaWheel for a jit-cache or cubin wheel: compiled artifacts and their manifest.

Arguments: `project`, `wheel` (`jit_cache`, `jit_cache_sm90a` or `cubin`), `facts` (the
toolchain's), `files` (plain files, by name), `kernels` (each with `name`, `recipe`, `supports`,
`facts`, `made_from`, `arch_srcs` and `artifacts`, of which modules come deflated) and `output`.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cubinet.core import action, deflated, keys, manifest, support
from cubinet.core.recipe import Recipe
from cubinet.pack import archive, split
from cubinet.pack.project import Project


def run(arguments: action.Arguments) -> None:
    project = Project(**arguments["project"])
    facts = arguments["facts"]
    wheel = arguments["wheel"]
    entries = [entry for kernel in arguments["kernels"] for entry in _entries(kernel, facts)]
    entries += [
        _entry(f"files/{name}", Path(at)) for name, at in sorted(arguments["files"].items())
    ]
    left_out = {
        kernel["name"]: "none of its variants was prebuilt for this wheel's gencodes; it "
        f"supports {support.describe(kernel['supports'], 'sm_')}"
        for kernel in arguments["kernels"]
        if not kernel["artifacts"]
    }
    images = {
        kernel["name"]: stated
        for kernel in arguments["kernels"]
        if (stated := {name: kernel[name] for name in ("made_from", "arch_srcs") if kernel[name]})
    }

    def record_size(record: manifest.Artifact) -> int:
        shared = {record.kernel: images[record.kernel]} if record.kernel in images else {}
        return len(keys.canonical(record._asdict() | shared))

    sized = [
        split.Member(f"{project.package}_{wheel}/{r.path}", file, record_size(r))
        for r, file in entries
    ]
    platform = "any" if wheel == "cubin" else archive.platform_tag(facts)
    parts = split.parts(project, wheel, facts["cuda"], sized, keys.canonical(left_out).encode())
    # Each part is a provider of its own, so the loader need not know of parts.
    for number, (metadata, share) in enumerate(parts):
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
        archive.write(
            arguments["output"], metadata, platform, members, points, project.size_limit_mb
        )


def _entries(
    kernel: dict[str, Any], facts: dict[str, str]
) -> Iterator[tuple[manifest.Artifact, archive.File]]:
    recipe = Recipe.loads(Path(kernel["recipe"]).read_bytes())
    recipe_key = recipe.key
    for artifact in kernel["artifacts"]:
        key = keys.variant_key(recipe_key, artifact["params"])
        file: archive.File
        if recipe.binding:
            file = deflated.only(artifact["file"])
            ending = (artifact["python"] and f".cp{artifact['python'].replace('.', '')}") + ".so"
        else:
            file = Path(artifact["file"])
            ending = f".{artifact['gencodes'][0]}{file.suffix}"
        yield _entry(
            f"kernels/{kernel['name']}/{key[:16]}{ending}",
            file,
            key=key,
            kernel=kernel["name"],
            params=artifact["params"],
            binding=recipe.binding,
            gencodes=artifact["gencodes"],
            python=artifact["python"],
            # A cubin runs whatever the host is.
            **(facts if recipe.binding else {"cuda": facts["cuda"]}),
            **kernel["facts"],
        )


def _entry(path: str, file: archive.File, **fields: Any) -> tuple[manifest.Artifact, archive.File]:
    if isinstance(file, Path):
        digest, size = keys.digest_file(file), file.stat().st_size
    else:
        digest, size = file.digest, file.info.file_size
    return manifest.Artifact(path, digest, size, **fields), file


if __name__ == "__main__":
    action.main(run)
