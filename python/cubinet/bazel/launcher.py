"""Runs Bazel with the user's arguments."""

from __future__ import annotations

import os
import sys

from cubinet import settings
from cubinet.core.errors import CubinetError
from cubinet.provision import parts


def command() -> list[str]:
    """Bazel and the startup options that its installation needs."""
    if real := settings.bazel_real():
        return [real]
    prefix, _ = parts.builtin("bazel")
    # The helper programs in conda's install base find their libraries relative to it.
    (install_base,) = (prefix / "share/bazel/install").glob("*/A-server.jar")
    return [
        str(prefix / "bin/bazel-real"),
        f"--install_base={install_base.parent}",
        f"--server_javabase={prefix / 'lib/jvm'}",
        f"--output_user_root={settings.cache_dir() / 'bazel'}",
    ]


def main(arguments: list[str]) -> int:
    try:
        bazel = command()
    except CubinetError as error:
        print(f"cubinet: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    # Bazel answers --version only when it is the sole argument.
    startup = bazel[:1] if arguments == ["--version"] else bazel
    os.execv(bazel[0], [*startup, *arguments])
