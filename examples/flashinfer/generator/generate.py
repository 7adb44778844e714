"""`generate.py FLASHINFER CUDA ARCHS` fills the current folder with a Bazel repository.

FLASHINFER is a folder that holds the package, CUDA a toolkit, and ARCHS a list such as "8.0 9.0a".
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import targets
import translate
from repository import TREES, Repository, Unsupported


def parse_archs(text: str) -> list[str]:
    """In ascending order, with the suffixes that FlashInfer gives them."""
    archs = set()
    for word in re.findall(r"[^\s;,\"']+", text.lower()) or [""]:
        if not (match := re.fullmatch(r"(?:sm_?)?(\d\d?)\.?(\d)([af]?)", word)):
            sys.exit(f"{word!r} is not an architecture; write a list such as '8.0 9.0a 12.0f'")
        major, minor = int(match[1]), int(match[2])
        usual = "" if major < 9 else "f" if (major, minor) == (12, 0) else "a"
        archs.add((major, minor, match[3] or usual))
    return [f"{major}.{minor}{suffix}" for major, minor, suffix in sorted(archs)]


def list_specs(arch: str, flashinfer: Path, cuda: Path, scratch: Path) -> dict[str, Any]:
    output = scratch / f"{arch}.json"
    # Nothing is inherited: FlashInfer takes flags and compilers from many variables.
    environment = {
        "CUDA_HOME": str(cuda),
        "CUDA_VISIBLE_DEVICES": "",
        "FLASHINFER_CUDA_ARCH_LIST": arch,
        "FLASHINFER_LOGGING_LEVEL": "error",
        "FLASHINFER_NO_DOWNLOAD": "1",
        "HOME": str(scratch / arch),
        "PYTHONHASHSEED": "0",
        "PYTHONPATH": str(flashinfer),
    }
    command = [sys.executable, "-Bs", str(Path(__file__).with_name("specs.py")), str(output)]
    if subprocess.run(command, env=environment, cwd=scratch).returncode:
        sys.exit(f"FlashInfer cannot list its modules for {arch}; its error is above")
    listing: dict[str, Any] = json.loads(output.read_bytes())
    return listing


def write(repository: Repository, listings: dict[str, dict[str, Any]]) -> None:
    modules: dict[str, dict[str, translate.Module]] = {}
    left_out: dict[str, dict[str, str]] = {}
    for arch, listing in listings.items():
        for spec in listing["specs"]:
            try:
                module = translate.module(spec, arch, listing, repository)
                modules.setdefault(spec["name"], {})[arch] = module
            except Unsupported as cause:
                left_out.setdefault(spec["name"], {})[arch] = str(cause)
    joined = {name: targets.join(name, modules[name], list(listings)) for name in sorted(modules)}
    rules = {target: rule for forms in joined.values() for target, rule in forms.items()}
    library = translate.shared_library(listing, repository) | {"trees": TREES}
    labels = {name: [f"@flashinfer_aot//:{t}" for t in forms] for name, forms in joined.items()}
    summary = {
        "format": 1,
        "modules": {name: list(by_arch) for name, by_arch in sorted(modules.items())},
        "left_out": left_out,
    }
    files = {
        "BUILD.bazel": targets.build_file(listing["cuda"], library, rules),
        "modules.bzl": f"VERSION = {listing['version']!r}\nMODULES = {labels!r}\n",
        "modules.json": json.dumps(summary, indent=1),
    }
    for name, text in files.items():
        (repository.root / name).write_text(text)
    print(
        f"FlashInfer for {' '.join(listings)}: {len(rules)} targets for {len(modules)} modules. "
        f"{len(left_out)} are left out; the causes are in {repository.root / 'modules.json'}",
        file=sys.stderr,
    )


def main(flashinfer_folder: str, cuda_folder: str, arch_list: str) -> None:
    archs = parse_archs(arch_list)
    flashinfer, cuda = Path(flashinfer_folder).resolve(), Path(cuda_folder).resolve()
    python_headers = Path(sysconfig.get_path("include"))
    repository = Repository(Path.cwd(), flashinfer / "flashinfer", python_headers)
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        scratch = Path(folder).resolve()
        listings = pool.map(lambda arch: list_specs(arch, flashinfer, cuda, scratch), archs)
        write(repository, dict(zip(archs, listings, strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
