"""Runs every GPU test of cubinet, and writes one report. It needs no network.

Without a GPU, each test runs up to its launch. The exit status is 1 if any test failed, crashed,
hung or was not reached.
"""

import argparse
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from report import Report
from supervisor import Supervisor

FOLDER = Path(__file__).resolve().parent


def install(site: Path) -> None:
    """With the folder's own pip, since an environment need not have one."""
    wheels = sorted((FOLDER / "wheels").glob("*.whl"))
    (pip,) = [wheel for wheel in wheels if wheel.name.startswith("pip-")]
    options = ["--no-index", "--no-deps", "--no-compile", "--no-cache-dir", f"--target={site}"]
    subprocess.run(
        [sys.executable, pip / "pip", "--isolated", "install", *options, *wheels],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=True,
    )
    shutil.unpack_archive(FOLDER / "wrapped.zip", site)


def environment(scratch: Path) -> dict[str, str]:
    """Everything that the tests write goes to `scratch`, and no earlier run's cache is used."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("CUBINET_", "PYTEST_"))}
    path = [str(scratch / "site"), str(FOLDER), *filter(None, [kept.get("PYTHONPATH")])]
    return kept | {
        "CUBINET_CACHE_DIR": str(scratch / "store"),
        "CUBINET_OFFLINE": "1",
        "CUDA_CACHE_PATH": str(scratch / "driver"),
        "OMP_NUM_THREADS": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONPATH": os.pathsep.join(path),
        "TMPDIR": str(scratch),
        "TORCHINDUCTOR_CACHE_DIR": str(scratch / "inductor"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse() -> argparse.Namespace:
    cores = min(len(os.sched_getaffinity(0)), 16)
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--report", type=Path, default=FOLDER / "report.md", help="the file to write")
    add("-k", default="", metavar="EXPRESSION", help="selects tests, as in pytest")
    add("--workers", type=positive, default=cores, help="processes that run tests")
    add("--timeout", type=positive, default=150, help="seconds for one test (default: 150)")
    add("--deadline", type=positive, default=280, help="seconds for all tests (default: 280)")
    return parser.parse_args()


def main() -> int | str:
    options = parse()
    deadline = time.monotonic() + options.deadline
    made = json.loads((FOLDER / "made.json").read_text())
    if made["python"] != (python := "{}.{}".format(*sys.version_info)):
        return (
            f"This folder is for Python {made['python']}, and this is {python}. "
            f"Make another with `tools/gpu-check --python {python}`."
        )
    try:
        report = Report(options.report, made)
    except OSError as error:
        return f"The report cannot be written ({error}). Name another file with --report."
    # A core file of a process with a GPU has many gigabytes.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    selection = ["-k", options.k, "-m", "not slow" if made["quick"] else ""]
    with tempfile.TemporaryDirectory(prefix="gpu-check-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        try:
            install(scratch / "site")
            Supervisor(
                [sys.executable, "-m", "pytest", "-p", "worker", *selection],
                FOLDER,
                environment(scratch),
                report,
                options.timeout,
                deadline,
            ).run(options.workers)
        except subprocess.CalledProcessError as error:
            report.trouble("The folder's wheels could not be installed", error.output)
        except KeyboardInterrupt:
            report.trouble("The check was interrupted", "")
    print(report.finish(), f"The whole report is in {options.report}.", sep="\n")
    return 0 if report.succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
