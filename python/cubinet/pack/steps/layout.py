"""CudaWheel for a library whose own loader finds its modules.

Arguments: `project`, `wheel` (`jit_cache` or `jit_cache_sm90a`), `facts` (the toolchain's),
`members` (each path with its deflated module, or with its file in the wheel that has `requires`),
`requires` (other values of `wheel`) and `output`.
"""

from __future__ import annotations

from pathlib import Path

from cubinet.core import action, deflated, manifest
from cubinet.pack import archive, split
from cubinet.pack.project import Project

_WHEEL = "{wheel}"


def run(arguments: action.Arguments) -> None:
    project = Project(**arguments["project"])
    wheel, facts, requires = arguments["wheel"], arguments["facts"], arguments["requires"]
    files: list[tuple[str, archive.File]] = [
        (path, Path(file) if requires else deflated.only(file))
        for path, file in sorted(arguments["members"].items())
    ]
    whole = project.provider_metadata(wheel, facts["cuda"], requires)
    parts = [split.Part(whole, slice(None))]
    # Parts that shared a folder would remove each other's files when they are upgraded.
    if not requires and all(_WHEEL in path for path, _ in files):
        sized = [split.Member(path.replace(_WHEEL, whole.name), file) for path, file in files]
        parts = split.parts(project, wheel, facts["cuda"], sized)
    for metadata, share in parts:
        members: archive.Members = {
            path.replace(_WHEEL, metadata.name): file for path, file in files[share]
        }
        for path in members:
            manifest.check_path(path)
        platform = "any" if requires else archive.platform_tag(facts)
        archive.write(arguments["output"], metadata, platform, members, {}, project.size_limit_mb)


if __name__ == "__main__":
    action.main(run)
