"""Measures the loader: `python benchmarks/loader.py`. Exits 1 if a target is missed.

Every sample is a new process, and every figure the median of the samples.
"""

from __future__ import annotations

import argparse
import compileall
import itertools
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import cubinet
from cubinet.core import keys
from cubinet.core.manifest import Artifact

# In place of this folder, where this file would hide the tests' package of the same name.
sys.path[0] = str(Path(__file__).parents[1] / "tests")

from loader.wheels import Wheels  # noqa: E402

AXES = {"dtype": ["f16", "bf16"], "head_dim": list(range(8, 408, 8)), "group": list(range(50))}
LAST = {name: values[-1] for name, values in AXES.items()}
CALL = f"library.load('decode', {', '.join(f'{k}={v!r}' for k, v in LAST.items())})"

# What any process that has imported torch has imported too.
SERVER = "import ctypes, dataclasses, hashlib, importlib.util, json, typing"


def lay_out(root: Path, others: int) -> tuple[str, Path]:
    """A wheel of 5,000 variants. The one that is loaded is real, and the manifest's last."""
    wheels = Wheels(root)
    wheels.kernel("decode", **AXES)
    facts = {"cuda": "13.0", "machine": platform.machine(), "glibc": "2.17"}
    gencodes = ["sm_80", "sm_89", "sm_90a", "sm_100f", "sm_120f", "compute_120f"]
    wheels.provider("jit_cache")
    for values in list(itertools.product(*AXES.values()))[:-1]:
        params = dict(zip(AXES, values, strict=True))
        key = keys.variant_key(wheels.kernels["decode"].recipe, params)
        fields = {"key": key, "kernel": "decode", "params": params, "gencodes": gencodes, **facts}
        artifact = Artifact(f"decode/{key}.so", keys.digest_value(key), 1, binding="c", **fields)
        wheels.providers["jit_cache"].append(artifact)
    for number in range(others):
        (root / f"other{number}").mkdir()
        (root / f"other{number}-1.0.dist-info").mkdir()
    return wheels.package, wheels.build(1, " ".join(gencodes), name="decode", params=LAST, **facts)


def seconds(setup: str, timed: str, env: dict[str, str], runs: int) -> float:
    code = f"import time\n{setup}\nt = time.perf_counter()\n{timed}\nprint(time.perf_counter() - t)"
    command = [sys.executable, "-c", code]
    return statistics.median(float(subprocess.check_output(command, env=env)) for _ in range(runs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21, help="processes for each figure")
    runs = parser.parse_args().runs
    compileall.compile_dir(Path(cubinet.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as root:
        package, module = lay_out(Path(root), others=200)
        env = os.environ | {"PYTHONPATH": root, "CUBINET_DEVICE_ARCH": "9.0"}
        create = f"import cubinet\nlibrary = cubinet.Library({package!r})"
        by_hand = (
            "import ctypes, hashlib\n"
            f"hashlib.sha256(open({str(module)!r}, 'rb').read()).hexdigest()\n"
            f"ctypes.CDLL({str(module)!r})"
        )
        rows = [("import cubinet", seconds("", "import cubinet", env, runs) * 1e3, 15, "ms")]
        for kind, setup in [("bare", ""), ("server", SERVER)]:
            imported = seconds(setup, create, env, runs)
            first = seconds(f"{setup}\n{create}", CALL, env, runs)
            floor = seconds(f"{setup}\n{create}", by_hand, env, runs)
            rows.append((f"import and Library(), {kind}", imported * 1e3, 15, "ms"))
            rows.append((f"first load over hash + dlopen, {kind}", (first - floor) * 1e3, 10, "ms"))
        loop = seconds(f"{create}\n{CALL}", f"for _ in range(100_000): {CALL}", env, runs)
        rows.append(("repeated load, three parameters", loop * 10, 2, "µs"))
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, median of {runs}")
    for name, value, target, unit in rows:
        verdict = "" if value < target else "  MISSED"
        print(f"{name:42} {value:6.2f} {unit}  (target {target}){verdict}")
    return int(any(value >= target for _, value, target, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
