"""Tells FlashInfer which providers of prebuilt modules are installed."""

import re
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

__version__ = metadata.version("flashinfer-jit-cache")

_PROVIDER = re.compile(r"flashinfer_jit_cache_(sm\d+[af]?)-")


@dataclass(frozen=True)
class Provider:
    provider_id: str
    distribution: str
    version: str
    jit_cache_dir: Path
    cuda_architectures: tuple[str, ...]
    modules: tuple[str, ...]


def get_jit_cache_providers() -> list[Provider]:
    """Each architecture's wheel, and the parts that it requires.

    An upgrade can leave a part installed that nothing requires. Its modules are stale.
    """
    folders = (f for root in sys.path for f in Path(root).glob("flashinfer_jit_cache_*.dist-info"))
    archs = {match[1] for folder in folders if (match := _PROVIDER.match(folder.name))}
    providers = []
    for arch in sorted(archs):
        first = f"flashinfer-jit-cache-{arch}"
        for name in [first, *(pin.partition("==")[0] for pin in metadata.requires(first) or [])]:
            if installed := next(iter(metadata.distributions(name=name)), None):
                folder = Path(str(installed.locate_file(name.replace("-", "_")))) / "jit_cache"
                modules = tuple(sorted(path.name for path in folder.iterdir()))
                providers.append(Provider(name, name, installed.version, folder, (arch,), modules))
    return providers
