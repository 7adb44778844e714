"""Measures the JIT: `python benchmarks/jit.py`. Exits 1 if a target is missed.

It needs two idle cores and no GPU. Every sample is a new process. The toolchain is the one that
a load would find, so set CUBINET_JIT_TOOLKIT=locked on a machine without CUDA.
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import cubinet
from cubinet import settings
from cubinet.core import manifest
from cubinet.store.entries import Store

# In place of this folder, where this file would hide the tests' package of the same name.
sys.path[0] = str(Path(__file__).parents[1] / "tests")

from jit.libraries import Sources  # noqa: E402

VARIANTS = 12
SOURCE = """
    #include <cubinet/params.h>
    __global__ void scale(float* x) { x[threadIdx.x] *= cubinet::params::n; }
    extern "C" void run(float* x) { scale<<<1, 32>>>(x); }
"""
LOAD = "library.load('k', n=0)"

# What any process that has imported torch has imported too.
SERVER = "import ctypes, hashlib, importlib.util, json, pathlib, shutil, typing"


def seconds(package: str, timed: str, cores: int) -> float:
    code = f"""{SERVER}, logging, os, time, cubinet
logging.disable()
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:{cores}])
library = cubinet.Library({package!r})
start = time.perf_counter()
{timed}
print(time.perf_counter() - start)"""
    return float(subprocess.check_output([sys.executable, "-c", code]))


def cold(package: str, timed: str, cores: int) -> float:
    """With no result in the store. The digests of the toolchain stay."""
    for entry in Path(Store().entries).glob("jit-v1-*"):
        shutil.rmtree(entry)
    return seconds(package, timed, cores)


def warm(package: str) -> float:
    return statistics.median(seconds(package, LOAD, 2) for _ in range(15))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="processes for each cold figure")
    runs = range(parser.parse_args().runs)
    compileall.compile_dir(Path(cubinet.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as root:
        (parts := settings.cache_dir() / "parts").mkdir(parents=True, exist_ok=True)
        Path(root, "parts").symlink_to(parts)
        os.environ.pop("MAX_JOBS", None)
        os.environ.update(PYTHONPATH=root, CUBINET_CACHE_DIR=root, CUBINET_DEVICE_ARCH="9.0")
        wheels = Sources(Path(root))
        wheels.source(SOURCE, params={"n": list(range(VARIANTS))}, cuda=True)
        package = wheels.package
        print(f"first load, new store      {cold(package, LOAD, 2):7.2f} s")
        first = statistics.median(cold(package, LOAD, 2) for _ in runs)
        print(f"first load                 {first:7.2f} s")
        second = warm(package)
        (module,) = Path(Store().entries).glob("jit-v1-*/k.so")
        shutil.copyfile(module, wheels.provider("jit_cache") / "k.so")
        wheels.record("jit_cache", "k.so", **fields_of(module))
        prebuilt = warm(package)
        (wheels.provider("jit_cache") / manifest.MANIFEST).unlink()
        print(f"second load                {second * 1e3:7.2f} ms")
        print(f"the same file from a wheel {prebuilt * 1e3:7.2f} ms")
        one_by_one = f"for n in range({VARIANTS}): library.load('k', n=n)"
        serial = statistics.median(cold(package, one_by_one, 1) for _ in runs)
        parallel = statistics.median(cold(package, "library.prebuild()", 2) for _ in runs)
    print(f"{VARIANTS} loads on one core       {serial:7.2f} s")
    print(f"prebuild on two cores      {parallel:7.2f} s  {serial / parallel:.2f}x (target 1.8x)")
    return int(serial / parallel < 1.8)


def fields_of(module: Path) -> dict[str, object]:
    """What a manifest would say of a compiled module, apart from its name and bytes."""
    fields = json.loads(module.with_name("record.json").read_bytes())["artifact"]
    return {name: value for name, value in fields.items() if name not in ("path", "sha256", "size")}


if __name__ == "__main__":
    sys.exit(main())
