"""A project's `kernel_wheels` target, built by a Bazel that leaves only its caches behind."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from cubinet import child, settings
from cubinet.backend import failure
from cubinet.bazel import home, installed_torch
from cubinet.core import wheel_names
from cubinet.core.errors import CompileError, InputError
from cubinet.store import drafts
from cubinet.store.shelf import Shelf


class Target(NamedTuple):
    root: str
    label: str
    """In full, as `//package:name`."""
    flags: list[str]
    quiet: bool = False
    """Whether Bazel's messages appear only in the error."""

    @contextmanager
    def wheels(self) -> Iterator[list[Path]]:
        """Builds the library wheel, then the providers that together hold every artifact."""
        # Not among `flags`, which an editable install keeps for another Python environment.
        torch = [f"--{installed_torch.FLAG}=local"] if installed_torch.find() else []
        with _scratch() as scratch:
            self._bazel(
                scratch,
                *("build", *torch, *self.flags, self.label),
                f"--output_groups={','.join(wheel_names.WHOLE)}",
                *(f"--symlink_prefix={scratch}/", "--experimental_convenience_symlinks=normal"),
                "--remote_download_outputs=toplevel",
            )
            folder = scratch / "bin" / self.label.replace(":", "/").lstrip("/")
            if not (folder / wheel_names.LIBRARY).is_dir():
                raise InputError(
                    f"{self.label} is not a kernel_wheels target without `layout`; name one in "
                    'pyproject.toml, as `target = "//:wheels"` under [tool.cubinet]'
                )
            yield [
                wheel
                for name in wheel_names.WHOLE
                for wheel in sorted(folder.glob(f"{name}/*.whl"))
            ]

    def sources(self, expression: str) -> list[Path]:
        """The source files and folders that a query yields, outside fetched repositories."""
        with _scratch() as scratch:
            query = f'kind("source file", {expression})'
            lines = self._bazel(scratch, "query", "--noimplicit_deps", "--output=location", query)
            found = map(Path, re.findall(r"^(.*):\d+:\d+: source file ", lines, re.MULTILINE))
            # A local repository is a link in the output base.
            paths = [path.resolve() if path.is_relative_to(scratch) else path for path in found]
        downloads = (settings.cache_dir() / "parts", home.folder() / "bazel")
        fetched = (scratch, *(folder.resolve() for folder in downloads))
        return [path for path in paths if not any(map(path.is_relative_to, fetched))]

    def _bazel(self, scratch: Path, command: str, *words: str) -> str:
        # Without a server nothing outlives the build, and the user's own server is left alone.
        startup = ["--batch", f"--output_base={scratch / 'output'}"]
        launcher = [*child.command("__main__"), "bazel"]
        messages = []
        with (
            open(scratch / "stdout", "wb") as output,
            subprocess.Popen(
                [*launcher, *startup, command, *words],
                cwd=self.root,
                env=settings.backend_environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
            ) as bazel,
        ):
            try:
                for line in bazel.stderr or ():
                    messages.append(line)
                    if not self.quiet:
                        print(line, end="", file=sys.stderr, flush=True)
            except BaseException:
                bazel.kill()
                raise
        if bazel.returncode:
            problem = f"Bazel could not {command} {self.label} in {self.root}."
            raise CompileError(failure.explain("".join(messages), problem))
        return os.fsdecode((scratch / "stdout").read_bytes())


def _scratch() -> AbstractContextManager[Path]:
    # Not in /tmp, which may be too small for a large library's outputs.
    return drafts.scratch(Shelf("tmp", home.folder()).work().resolve())
