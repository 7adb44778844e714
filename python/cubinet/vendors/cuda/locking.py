"""Makes the locks of further toolkits, on the pattern of the built-in ones."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path

from cubinet.core.errors import CubinetError
from cubinet.provision import layout, parts, solve
from cubinet.provision.lockfile import Lock, builtin_locks
from cubinet.vendors.cuda import toolkits
from cubinet.vendors.cuda.graph.gencodes import is_newer_than_table, toolkit_archs

# What no module can be built without, below the toolkit's folder for its CPU.
_ESSENTIAL = ("nvvm/bin/cicc", "include/cuda_runtime.h", "lib/libcudart_static.a")
_NATIVE, _CROSS = "targets/x86_64-linux/", "targets/sbsa-linux/"


def cuda(version: str) -> Lock:
    """The toolkit `version`, such as 13.1."""
    toolkit_archs(version)
    pattern = Lock.read(builtin_locks()["cuda-13.2"])
    includes = ["include", *([] if version.startswith("12.") else ["include/cccl"])]
    facts = {"version": version, "includes": [_NATIVE + folder for folder in includes]}
    specs = [f"cuda-version =={version}", *pattern.specs[1:]]
    return _checked(solve.pin(replace(pattern, specs=specs, facts=facts)), _NATIVE)


def cross_cuda(native: Lock) -> Lock:
    """The same tools and headers, with the aarch64 runtime, where nvcc looks for them."""
    version = native.facts["version"]
    twelve = version.startswith("12.")
    wheel = "nvidia-cuda-runtime-cu12" if twelve else "nvidia-cuda-runtime"
    libraries = f"site-packages/nvidia/{'cuda_runtime' if twelve else f'cu{version[:2]}'}/lib/"
    runtime = solve.conda_versions(native)["cuda-cudart-static_linux-64"]
    static = [f"{libraries}libcudart_static.a", f"{libraries}libcudadevrt.a"]
    shared = f"{libraries}libcudart.so.{version[:2]}"
    lock = replace(
        native,
        specs=[],
        machine="aarch64",
        pypi={f"{wheel}=={runtime}": []},
        keep=[*native.keep, *static, shared],
        drop=[f"{_NATIVE}lib/*.a", f"{_NATIVE}lib/libcudart.so"],
        move={
            shared: f"{_CROSS}lib/libcudart.so",
            "nvvm/": f"{_CROSS}nvvm/",
            _NATIVE: _CROSS,
            libraries: f"{_CROSS}lib/",
        },
        facts={
            "version": version,
            "machine": "aarch64",
            "includes": [path.replace(_NATIVE, _CROSS) for path in native.facts["includes"]],
        },
    )
    return _checked(solve.pin(lock), _CROSS)


def _checked(lock: Lock, target: str) -> Lock:
    label = f"CUDA {lock.facts['version']} for {lock.facts.get('machine', 'x86_64')}"
    parts.use_installer()
    with tempfile.TemporaryDirectory(prefix="cubinet-") as scratch:
        part = Path(scratch, "part")
        layout.select(lock, parts.unpack(lock, Path(scratch), label), part)
        for path in _ESSENTIAL:
            if not (part / target / path).exists():
                raise CubinetError(f"the packages of {label} have no {path}; use another version")
        if is_newer_than_table(version := lock.facts["version"]):
            targets = toolkits.archs(version, str(part))
            return replace(lock, facts=lock.facts | {"targets": targets})
    return lock
