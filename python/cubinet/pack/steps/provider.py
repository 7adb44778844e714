"""CudaWheel for a jit-cache or cubin wheel: compiled artifacts and their manifest.

Arguments: `project`, `wheel` (`jit_cache`, `jit_cache_sm90a` or `cubin`), `facts` (the
toolchain's), `files` (plain files, by name), `kernels` (each with `name`, `recipe`, `supports`,
`facts` and `artifacts`) and `output`.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cubinet.core import action, keys, manifest
from cubinet.core.recipe import Recipe
from cubinet.pack import archive
from cubinet.pack.project import Project


def run(arguments: action.Arguments) -> None:
    project = Project(**arguments["project"])
    facts = arguments["facts"]
    metadata = project.provider_metadata(arguments["wheel"], facts["cuda"])
    provider = metadata.name
    entries = [entry for kernel in arguments["kernels"] for entry in _entries(kernel, facts)]
    entries += [_entry(f"files/{name}", file) for name, file in sorted(arguments["files"].items())]
    header = {
        "package": project.package,
        "provider": provider,
        "version": str(metadata.version),
        "left_out": {
            kernel["name"]: "none of its variants was prebuilt for this wheel's gencodes; it "
            f"supports sm_{', sm_'.join(kernel['supports'])}"
            for kernel in arguments["kernels"]
            if not kernel["artifacts"]
        },
    }
    members: archive.Members = {f"{provider}/{record.path}": file for record, file in entries}
    members[f"{provider}/__init__.py"] = b""
    members[f"{provider}/{manifest.MANIFEST}"] = manifest.dumps(header, (r for r, _ in entries))
    platform = f"manylinux_{facts['glibc'].replace('.', '_')}_{facts['machine']}"
    archive.write(
        arguments["output"],
        metadata,
        "any" if arguments["wheel"] == "cubin" else platform,
        members,
        {manifest.PROVIDER_GROUP: {project.package: provider}},
        project.size_limit_mb,
    )


def _entries(
    kernel: dict[str, Any], facts: dict[str, str]
) -> Iterator[tuple[manifest.Artifact, Path]]:
    recipe = Recipe.loads(Path(kernel["recipe"]).read_bytes())
    recipe_key = recipe.key
    for artifact in kernel["artifacts"]:
        key = keys.variant_key(recipe_key, artifact["params"])
        if recipe.binding:
            tag = artifact["python"] and f".cp{artifact['python'].replace('.', '')}"
        else:
            tag = f".{artifact['gencodes'][0]}"
        yield _entry(
            f"kernels/{kernel['name']}/{key[:16]}{tag}{Path(artifact['file']).suffix}",
            artifact["file"],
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


def _entry(path: str, file: str, **fields: Any) -> tuple[manifest.Artifact, Path]:
    size = Path(file).stat().st_size
    return manifest.Artifact(path, keys.digest_file(file), size, **fields), Path(file)


if __name__ == "__main__":
    action.main(run)
