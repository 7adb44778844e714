"""Runs steps under ninja, in a scratch folder that no other run shares."""

from __future__ import annotations

import json
import math
import os
import resource
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import ninja

from cubinet import budget, settings
from cubinet.build import diagnostics
from cubinet.core.errors import NoCompilerError
from cubinet.jit.graph import Step
from cubinet.jit.tools import PACKAGE
from cubinet.store.entries import Store

_PYTHON = [sys.executable, "-S", "-Xutf8", "-m"]


@contextmanager
def run(
    folder: Path, steps: Mapping[str, Step], memory_mb: Mapping[str, int]
) -> Iterator[Iterator[tuple[Step, str | None]]]:
    """Starts all steps. Gives each as it ends, with its error. Leaving the block stops the rest."""
    # This worker's model may be much of what the container allows.
    free = budget.memory_bytes() - resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    gibibytes, cpus = max(free >> 30, 1), budget.cpus()
    room = {"leases": Store().leases, "cpus": cpus, "gibibytes": gibibytes}
    for name, step in steps.items():
        need = min(math.ceil(memory_mb[name] / 1024) or 1, gibibytes)
        (folder / f"{name}.json").write_text(json.dumps([room | {"need": need}, step.arguments]))
    _write(folder / "build.ninja", steps)
    # Only cubinet goes on the path: site-packages there would come before the standard library.
    (folder / "cubinet").symlink_to(PACKAGE)
    command = [_program(), "-k0", f"-j{min(cpus, gibibytes)}"]
    with subprocess.Popen(
        [*_PYTHON, "cubinet.jit.guard", str(os.getpid()), *command],
        cwd=folder,
        env=settings.jit_environment(str(folder)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        # So that it outlives a kill of the worker's process group, and can clean up.
        start_new_session=True,
    ) as guard:
        assert guard.stdout
        try:
            yield _endings(guard.stdout, folder, steps)
        finally:
            guard.terminate()


def warnings(folder: Path, steps: Mapping[str, Step]) -> str:
    """What the compilers said in steps that succeeded."""
    logs: dict[str, str] = {}
    for step in steps.values():
        for path in filter(Path.exists, (folder / f"{step.name}.{x}" for x in ("log", "said"))):
            logs[step.title] = logs.get(step.title, "") + path.read_text("utf-8")
    return diagnostics.merge(logs)


def _write(path: Path, steps: Mapping[str, Step]) -> None:
    python = ninja.escape(shlex.join(_PYTHON))
    with path.open("w", errors="surrogateescape") as file:
        writer = ninja.Writer(file, width=1 << 16)  # type: ignore[arg-type]
        command = f"{python} cubinet.jit.step $out.json >$out.said 2>&1 && : >$out"
        writer.rule("step", command, description="$out")
        for name, step in steps.items():
            writer.build([name], "step", [need.name for need in step.needs])


def _endings(
    lines: Iterator[str], folder: Path, steps: Mapping[str, Step]
) -> Iterator[tuple[Step, str | None]]:
    """Off a terminal, ninja prints a step's description when the step has ended."""
    other = []
    for line in lines:
        if (name := line.strip()) not in steps:
            other.append(line)
        elif (folder / name).exists():
            yield steps[name], None
        else:
            said = folder / f"{name}.said"
            text = said.read_text("utf-8", "replace") if said.exists() else ""
            yield steps[name], text.removeprefix("cubinet: ").rstrip() or f"{name} was killed"
    raise ChildProcessError(f"ninja stopped early: {''.join(other[-20:]).strip() or 'killed'}")


def _program() -> str:
    # The second is where `pip install --target` puts it.
    folders = [ninja.BIN_DIR, str(Path(ninja.__file__).parents[1] / "bin"), *os.get_exec_path()]
    if not (program := shutil.which("ninja", path=os.pathsep.join(filter(None, folders)))):
        raise NoCompilerError(
            "There is no ninja program. Run `pip install --force-reinstall ninja`"
        )
    return os.path.abspath(program)
