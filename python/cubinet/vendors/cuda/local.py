"""`python -m cubinet.vendors.cuda.local FOLDER` copies the toolkit at CUDA_HOME into a part.

It prints as JSON the part's `facts`, the paths to `watch` and the `variables` that it read. A copy
has no links and names no place, so its content alone enters the cache keys, and no later edit can
reach a running compile.
"""

from __future__ import annotations

import json
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cubinet import settings
from cubinet.core.errors import CubinetError
from cubinet.vendors.cuda import toolkits

_VARIABLES = ["CUDA_HOME", "CUDA_PATH"]
_NVVM = ("nvvm/bin/cicc", "nvvm/libdevice")
_LIBRARIES = ("libcudart_static.a", "libcudart.so", "libcudadevrt.a", "stubs")
_TARGETS = {"x86_64": "targets/x86_64-linux/", "aarch64": "targets/sbsa-linux/"}


def files(home: Path, cpus: Iterable[str], *, libraries: bool) -> dict[str, Path]:
    """What a sandbox needs of a toolkit, by its path there. Some may be absent."""
    paths, names = [*toolkits.PROGRAMS, "lib/libgcc_s.so.1", *_NVVM], _LIBRARIES * libraries
    for folder in (folders := _targets(home, cpus).values()):
        paths += [folder + path for path in ("include", *_NVVM, *(f"lib/{n}" for n in names))]
    # NVIDIA's wheels have no `targets`, and `lib` where some of their nvccs look for `lib64`.
    aliases = {f"lib64/{name}": home / "lib" / name for name in names if "" in folders}
    return {path: home / path for path in paths} | aliases


def check_profile(home: Path) -> None:
    profile = home / "bin/nvcc.profile"
    if outside := re.search(r"""(?:[\s=:"]|-[IL])(/[^\s:"]*)""", profile.read_text("latin-1")):
        raise CubinetError(
            f"{profile} names {outside[1]}, whose content would be in no cache key. Use a toolkit "
            "that lies in one folder, or a locked one"
        )


def _targets(home: Path, cpus: Iterable[str]) -> dict[str, str]:
    found = {cpu: _TARGETS[cpu] for cpu in cpus if (home / _TARGETS[cpu]).is_dir()}
    return found or {"x86_64": ""}


def copy(part: Path) -> dict[str, Any]:
    home = _home()
    version = toolkits.version(str(home))
    targets, sources = _targets(home, _TARGETS), files(home, _TARGETS, libraries=True)
    for path, source in sources.items():
        if source.is_dir():
            shutil.copytree(source, part / path, ignore=_dangling)
        elif source.exists():
            (part / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, part / path)
    includes = [f"{folder}include{below}" for folder in targets.values() for below in ("", "/cccl")]
    facts = {"version": version, "includes": includes, "machines": list(targets)}
    facts["targets"] = toolkits.archs(version, str(home))
    watched = [*sources.values(), *(home / folder / "include" for folder in _TARGETS.values())]
    return {"facts": facts, "watch": list(map(str, watched)), "variables": _VARIABLES}


def _home() -> Path:
    home = Path(settings.cuda_home() or "").expanduser()
    if not home.is_absolute() or not (home / "bin/nvcc.profile").exists():
        raise CubinetError(
            f"CUDA_HOME is {settings.cuda_home() or 'not set'}. Set it to the absolute path of the "
            "folder that has bin/nvcc and bin/nvcc.profile"
        )
    check_profile(home)
    return home


def _dangling(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if not Path(folder, name).exists()]


if __name__ == "__main__":
    try:
        print(json.dumps(copy(Path(sys.argv[1]))))
    except (CubinetError, OSError) as error:
        sys.exit(str(error))
