"""Makes the locks of further host compilers, on the pattern of the built-in one."""

from __future__ import annotations

import json
from dataclasses import asdict, replace

from cubinet.provision import solve
from cubinet.provision.lockfile import Lock, builtin_locks


def gcc(version: str, machine: str) -> Lock:
    """The g++ `version`, such as 14 or 14.3, that runs on x86-64 and compiles for `machine`."""
    pattern = Lock.read(builtin_locks()["gcc-13"])
    specs = [f"gxx_impl_linux-64 {version}.*", *pattern.specs[1:]]
    lock = replace(pattern, specs=specs, conda={})
    if machine == "aarch64":
        text = json.dumps(asdict(lock)).replace("x86_64", machine)
        lock = Lock(**json.loads(text.replace("_linux-64", "_linux-aarch64")))
        # Here glibc's linker script names the dynamic loader through `lib`, which is a link.
        sysroot = "aarch64-conda-linux-gnu/sysroot"
        lock.move[f"{sysroot}/lib64/ld-linux"] = f"{sysroot}/lib/ld-linux"
    return solve.pin(lock)
