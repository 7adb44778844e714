"""The launcher: runs the pinned Bazel with the user's arguments, and records its builds."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path

from cubinet import settings
from cubinet.bazel import bazelrc, home, process, project, workspaces
from cubinet.bazel.command_line import CommandLine
from cubinet.core.errors import CubinetError, InputError
from cubinet.launcher import build
from cubinet.notice import say
from cubinet.provision import parts


def command() -> list[str]:
    """Bazel and the startup options that its installation needs."""
    if real := settings.bazel_real():
        return [real]
    prefix = home.runnable(parts.builtin("bazel")[0])
    # The helper programs in conda's install base find their libraries relative to it.
    (install_base,) = (prefix / "share/bazel/install").glob("*/A-server.jar")
    return [
        str(prefix / "bin/bazel-real"),
        f"--install_base={install_base.parent}",
        f"--server_javabase={prefix / 'lib/jvm'}",
        # The JVM leaves its parsed classes there when it exits, and starts sooner from then on.
        "--host_jvm_args=-XX:+AutoCreateSharedArchive",
        f"--host_jvm_args=-XX:SharedArchiveFile={prefix / 'classes.jsa'}",
        # With --batch it would list on standard output each class that it leaves out.
        "--host_jvm_args=-Xlog:cds*=off",
        f"--output_user_root={home.output_user_root()}",
    ]


def main(arguments: list[str]) -> int:
    try:
        return _launch(arguments)
    except (CubinetError, OSError) as error:
        say(str(error))
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130


def _launch(arguments: list[str]) -> int:
    settings.name_the_user()
    # Bazel answers --version only when it is the sole argument.
    bazel = command()[:1] if arguments == ["--version"] else command()
    disk = [
        f"--disk_cache={settings.disk_cache()}",
        f"--experimental_disk_cache_gc_max_size={settings.disk_cache_bytes()}",
    ]
    # cubinet.bazelrc has this config for a plain Bazel, and its lines would outrank ours.
    line = CommandLine.parse(arguments).with_defaults(disk, "common:cubinet_disk_cache")
    workspace = workspaces.current()
    line = project.complete(line, workspace)
    if line.command not in bazelrc.SECTIONS or not workspace:
        process.become([*bazel, *line.words], settings.bazel_environment())
    line = line.with_defaults(disk)
    only_builds = any(re.fullmatch(r"--norun|--run=(0|no|false)", word) for word in line.options)
    if line.command == "run" and not only_builds:
        return _run(bazel, line, workspace)
    return build.run(bazel, line, workspace)


def _run(bazel: list[str], line: CommandLine, workspace: Path) -> int:
    """Builds, then replaces this process with the program, which gets terminal and signals."""
    with tempfile.TemporaryDirectory(prefix="cubinet-run-") as folder:
        path = Path(folder, "script")
        status = build.run(bazel, line.with_defaults([f"--script_path={path}"]), workspace)
        if status or not path.exists():
            return status
        script = os.fsdecode(path.read_bytes())
    process.become([script.partition("\n")[0].removeprefix("#!").strip(), "-c", script])
